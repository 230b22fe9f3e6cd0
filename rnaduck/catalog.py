"""The SQL files in `sql/`: one relation or macro each, named after its file."""

import functools
import graphlib
import re
from pathlib import Path

SQL_FOLDER = Path(__file__).parent / "sql"
_SHARED_CALL = re.compile(r"\b(_rna_having|_rna_study)\(")


@functools.cache
def script(name: str) -> str:
    """The text of one file, as in `script("views/counts")`."""
    text = (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")
    return _SHARED_CALL.sub(lambda call: _as_lambda(call[1]), text) if name.startswith("queries/") else text


def _as_lambda(macro: str) -> str:
    """The start of a call that needs no catalogue: a stored macro finds others only in its caller's database."""
    [(parameters, body)] = re.findall(rf"MACRO {macro}\((.*?)\) AS\n(.*);", script(f"statistics/{macro}"), re.DOTALL)
    return f"invoke(lambda {parameters}: {body}, "


def names_in(folder: str) -> list[str]:
    return sorted(path.stem for path in (SQL_FOLDER / folder).glob("*.sql"))


def scripts(*folders: str) -> list[str]:
    """The files of these folders, each after those that the `-- Reads:` line of its header names."""
    texts = {name: script(f"{folder}/{name}") for folder in folders for name in names_in(folder)}
    graph = {
        name: re.findall(r"\w+", " ".join(re.findall(r"^-- Reads: (.*)", text, re.MULTILINE)))
        for name, text in texts.items()
    }
    return [texts[name] for name in graphlib.TopologicalSorter(graph).static_order() if name in texts]
