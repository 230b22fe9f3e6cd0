"""The cores and the memory that this process is allowed: by its affinity, its container and its batch system."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

# SLURM, Grid Engine, LSF, PBS Pro and Torque.
_CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "LSB_DJOB_NUMPROC", "NCPUS", "PBS_NUM_PPN")
_UNLIMITED = 2**60  # Version 1 of cgroups writes a number near 2**63 for no limit.


def visible_cores() -> int:
    """Those that the kernel would run this process on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allowed_cores(root: Path = Path("/")) -> int:
    limits = [visible_cores(), *filter(None, map(_variable, _CORE_VARIABLES))]
    for group in _control_groups(root, "cpu"):
        share = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(share) == 2:
            limits.append(math.ceil(share[0] / share[1]))
    return min(limits)


def allowed_memory(root: Path = Path("/")) -> int | None:
    """In bytes; None if only the machine limits it."""
    job_cores = _variable("SLURM_CPUS_ON_NODE") or _variable("SLURM_CPUS_PER_TASK") or 1
    limits = [_variable("SLURM_MEM_PER_NODE") << 20, _variable("SLURM_MEM_PER_CPU") * job_cores << 20]
    for group in _control_groups(root, "memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min((limit for limit in limits if 0 < limit < _UNLIMITED), default=None)


def _variable(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The process's own and all above it: a batch system limits the job, and runs the process in a group below."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (mount / folder for folder in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    return [int(word) for file in files for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text()
    return ""
