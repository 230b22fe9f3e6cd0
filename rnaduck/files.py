"""Outputs are written whole or not at all, and drafts do not outlast the next command."""

import contextlib
import fcntl
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rnaduck.errors import RnaduckError


@contextlib.contextmanager
def named_folder(parent: Path | None = None) -> Iterator[Path]:
    """For files that must have names. It is locked while in use, so the next call can clear what a kill has left."""
    # Where nodes share the folder, they may not see each other's locks.
    root, prefix = parent or Path(tempfile.gettempdir()), f".rnaduck-{os.getuid()}@{os.uname().nodename}@"
    for left in root.glob(f"{prefix}*/lock"):
        with contextlib.suppress(OSError), left.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left.parent)
    with (
        tempfile.TemporaryDirectory(dir=root, prefix=prefix, ignore_cleanup_errors=True) as folder,
        Path(folder, "new").open("wb") as own_lock,
    ):
        with contextlib.suppress(OSError):  # Without locks the folder is never taken for a leftover.
            fcntl.flock(own_lock, fcntl.LOCK_EX)
            Path(folder, "new").rename(Path(folder, "lock"))
        yield Path(folder)


class Drafts(contextlib.ExitStack):
    """Outputs that appear when the block ends well. Those of one folder share a workplace, and so one open file."""

    def __init__(self) -> None:
        super().__init__()
        self._workplaces: dict[Path | None, Path] = {}
        self._numbers = itertools.count()

    def add(self, target: Path | None) -> Path:
        """A path to write to, which becomes `target`. None is standard output."""
        is_stream = target is None or (target.exists() and not target.is_file())
        folder = None if target is None or is_stream else target.resolve().parent
        try:
            if target and target.is_dir():
                raise IsADirectoryError(0, "it is a folder")
            if folder not in self._workplaces:
                self._workplaces[folder] = self.enter_context(named_folder(folder))
        except OSError as error:
            raise RnaduckError(f"Cannot write {target}: {error.strerror}.") from None
        draft = self._workplaces[folder] / f"draft{next(self._numbers)}"
        self.push(lambda failure, *_: None if failure else _publish(draft, target, is_stream))
        return draft


@contextlib.contextmanager
def written_whole(target: Path | None) -> Iterator[Path]:
    with Drafts() as drafts:
        yield drafts.add(target)


def _publish(draft: Path, target: Path | None, is_stream: bool) -> None:
    if not draft.exists():
        return
    if target and not is_stream:
        if target.exists():
            shutil.copymode(target, draft)  # A private file stays private.
        draft.replace(target.resolve())
        return
    with draft.open("rb") as text, target.open("wb") if target else contextlib.nullcontext(sys.stdout.buffer) as out:
        shutil.copyfileobj(text, out)
        out.flush()


def refuse_to_overwrite(output: Path, inputs: list[Path]) -> None:
    if output.is_file() and any(path.is_file() and output.samefile(path) for path in inputs):
        raise RnaduckError(f"{output} is an input, and would be overwritten. Choose another name for the output.")
