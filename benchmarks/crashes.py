"""kill -9, Ctrl-C and a full disk at seeded moments of `load`, `merge` and `run`. A failed check stops the suite."""

import random
import shutil
import signal
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rnaduck
from benchmarks.harness import Row
from tests.crashes import COMMANDS, PROCESSES, Job

KILLS, INTERRUPTS, FULL_DISKS = 50, 15, 9


def run(work: Path, data: Path) -> Iterator[Row]:
    """A moment lies after the file's creation or, two times in three, its first commit. One too late is drawn again."""
    folder, rng = work / "crashes", random.Random(1)
    shutil.rmtree(folder, ignore_errors=True)
    world = rnaduck.simulate(folder / "reads", genes=100, samples=6, fragments=3000, origins=False)
    PROCESSES.set_forkserver_preload(["benchmarks.warmed_up", "tests.crashes"])
    jobs = [Job(name, world, folder) for name in COMMANDS]

    def send(how: signal.Signals, job: Job) -> bool:
        after = rng.choice(["", ".wal", ".wal"])
        return job.stop(how, rng.uniform(0, job.seconds_after[after]), after)

    def fill(job: Job) -> bool:
        return job.fill_disk(int(job.size ** rng.uniform(0.85, 1))) is not None

    for name, stop, count in (
        ("kill -9", partial(send, signal.SIGKILL), KILLS),
        ("Ctrl-C", partial(send, signal.SIGINT), INTERRUPTS),
        ("a full disk", fill, FULL_DISKS),
    ):
        left: Counter[int] = Counter()
        for number in range(count):
            job = jobs[number % len(jobs)]
            while not stop(job):
                pass
            left[job.check_remains()] += 1
            job.check_rerun()
        note = "samples left: " + ", ".join(f"{samples} ({times}x)" for samples, times in sorted(left.items()))
        yield Row(f"{name}, then the same tables from a rerun", count, unit="times", note=note)
    shutil.rmtree(folder)
