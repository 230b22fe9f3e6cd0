"""Timing whole processes, and the rows of the report."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

RNADUCK = Path(sys.executable).with_name("rnaduck")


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
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=messages, env=os.environ | (environment or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{messages.read()}")
        return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output.read())


def require(agrees: bool, what: str) -> None:
    if not agrees:
        raise DisagreementError(what)
