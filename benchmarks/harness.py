"""Timing whole processes, and the rows of the report."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

RNADUCK = Path(sys.executable).with_name("rnaduck")

# A process inherits the peak memory of the one that starts it, so a small one does that.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Row:
    """One line of the report. With a peer's figure it shows how many times better ours is."""

    task: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"
    note: str = ""

    def __str__(self) -> str:
        theirs = "" if self.theirs is None else f"{self.theirs:.3g} {self.unit}"
        ratio = "" if self.theirs is None else f"{self.theirs / self.ours:.3g}x"
        return f"| {self.task} | {self.ours:.3g} {self.unit} | {self.peer} | {theirs} | {ratio} | {self.note} |"


HEADING = "| Task | rnaduck | Peer | Peer's | Ratio | Note |\n|---|---|---|---|---|---|"


class DisagreementError(Exception):
    """rnaduck and its peer gave different answers, so their times mean nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float
    output: str


def measure(command: Sequence[object], environment: dict[str, str] | None = None) -> Cost:
    """Run a command to its end. Its messages are shown only if it fails."""
    words = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | (environment or {}), check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stderr.split()[-2:])
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, done.stdout)


def require(agrees: bool, what: str) -> None:
    if not agrees:
        raise DisagreementError(what)
