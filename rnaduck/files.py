"""Outputs are written whole or not at all."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rnaduck.errors import RnaduckError


@contextlib.contextmanager
def written_whole(target: Path | None) -> Iterator[Path]:
    """A path to write to, which becomes `target` if all goes well. None is standard output."""
    is_stream = target is None or (target.exists() and not target.is_file())
    folder = None if target is None or is_stream else target.resolve().parent
    try:
        if target and target.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        workplace = tempfile.TemporaryDirectory(dir=folder, prefix=".rnaduck-")
    except OSError as error:
        raise RnaduckError(f"Cannot write {target}: {error.strerror}.") from None
    with workplace:
        draft = Path(workplace.name, "draft")
        yield draft
        if not draft.exists():
            return
        if target and not is_stream:
            if target.exists():
                shutil.copymode(target, draft)  # A private file stays private.
            draft.replace(target.resolve())
            return
        with (
            draft.open("rb") as text,
            target.open("wb") if target else contextlib.nullcontext(sys.stdout.buffer) as out,
        ):
            shutil.copyfileobj(text, out)
            out.flush()


def refuse_to_overwrite(output: Path, inputs: list[Path]) -> None:
    if output.is_file() and any(path.is_file() and output.samefile(path) for path in inputs):
        raise RnaduckError(f"{output} is an input, and would be overwritten. Choose another name for the output.")
