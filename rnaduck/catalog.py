"""The SQL files in `sql/`: one relation or macro each, named after its file."""

import functools
import graphlib
import re
from pathlib import Path

SQL_FOLDER = Path(__file__).parent / "sql"


@functools.cache
def script(name: str) -> str:
    """The text of one file, as in `script("views/counts")`."""
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def scripts(*folders: str) -> list[str]:
    """The files of these folders, each after those that the `-- Reads:` line of its header names."""
    texts = {
        path.stem: script(f"{folder}/{path.stem}")
        for folder in folders
        for path in sorted((SQL_FOLDER / folder).glob("*.sql"))
    }
    graph = {
        name: re.findall(r"\w+", " ".join(re.findall(r"^-- Reads: (.*)", text, re.MULTILINE)))
        for name, text in texts.items()
    }
    return [texts[name] for name in graphlib.TopologicalSorter(graph).static_order() if name in texts]
