"""The report: one HTML file that works offline."""

import os
import warnings
from pathlib import Path

import jinja2

from rnaduck import database as db
from rnaduck.errors import RnaduckWarning
from rnaduck.files import written_whole
from rnaduck.overwriting import protect_inputs
from rnaduck.plots.outline import Outline
from rnaduck.reporting.contents import page_contents
from rnaduck.reporting.vega import vega_script
from rnaduck.study import Study

__all__ = ["write_report"]

_FOLDER = Path(__file__).parent


def write_report(connection: Study | db.Connection, path: str | os.PathLike[str]) -> None:
    """Write the report of a study, whole or not at all. The study may be read-only, and need not have been `run`.

    >>> with rnaduck.connect("study.duckdb", read_only=True) as db:
    ...     write_report(db, "report.html")
    """
    study, target = Outline(connection), Path(path)
    protect_inputs(study.connection, target)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    # The figures repeat fits of `run`, which has given their warnings.
    with written_whole(target) as draft, warnings.catch_warnings(action="ignore", category=RnaduckWarning):
        page = pages.get_template("page.html").stream(**page_contents(study), vega=vega_script())
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(page)
