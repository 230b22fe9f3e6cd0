"""`rnaduck export`: a study's contents in the files that other programs read."""

import contextlib
import importlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from rnaduck.database import format_version
from rnaduck.errors import RnaduckError, warn
from rnaduck.exporting.job import Job
from rnaduck.files import Drafts
from rnaduck.options import PathLike
from rnaduck.results import OutdatedResults, outdated_by_edit, stored_results
from rnaduck.study import Study, connect

# A kind is a function of a `Job`, whose keywords are the options that it takes. Any other name is a table's.
KINDS = {
    "counts": "matrices:write_counts",
    "cpm": "matrices:write_expression",
    "fpkm": "matrices:write_expression",
    "tpm": "matrices:write_expression",
    "normalized": "matrices:write_normalized",
    "anndata": "matrices:write_anndata",
    "deseq2": "results:write_deseq2",
    "edger": "results:write_edger",
    "bedgraph": "tracks:write_track",
    "bigwig": "tracks:write_track",
    "multiqc": "multiqc:write_multiqc",
    "gtf": "gtf:write_gtf",
}


def export(
    database: PathLike | Study,
    what: str,
    output: PathLike | None = None,
    *,
    format: str | None = None,
    verbatim: bool = False,
    **options: Any,
) -> list[Path]:
    """Write a part of a study to a file, whole or not at all. Returns the files that were written.

    Args:
        database: the study's file, which is only read, or an open study.
        what: `counts`, `cpm`, `fpkm`, `tpm`, `normalized` or `anndata` for a wide matrix; `deseq2` or `edger` for a
            test under their column names; `bedgraph` or `bigwig` for coverage; `multiqc`; `gtf` for the genes that
            are not spurious; or any table, view or query.
        output: the file; by default standard output. For tracks, `{sample}` in it makes one for each sample.
        format: `csv`, `tsv`, `parquet`, `xlsx`, `h5ad`, `bedgraph` or `bigwig`, if the file's ending does not say.
        verbatim: write a CSV or TSV file even if a spreadsheet would take some of its text for a formula.
        options: those of the command, with `_` for `-`. `sample` takes a name or a list of them.

    >>> export("study.duckdb", "counts", "counts.tsv")
    >>> export("study.duckdb", "edger", "edger.xlsx", compare="treated:control")
    """
    is_open = isinstance(database, Study)
    with (
        contextlib.nullcontext(database) if isinstance(database, Study) else connect(database, read_only=True) as study,
        Drafts() as drafts,
    ):
        if format_version(study.connection) is None:
            raise RnaduckError(f"{'The database' if is_open else database} is not a study. `rnaduck load` makes one.")
        target = None if output is None or os.fspath(output) == "-" else Path(output)
        job = Job(study.connection, what, target, format, verbatim, drafts)
        if outdated := outdated_by_edit(study.connection):
            if job.kind in stored_results(study.connection):
                raise RnaduckError(outdated)
            warn(outdated, OutdatedResults)
        write = _writer(job)
        try:
            write(job, **_given(options, write, what))
        except duckdb.Error as error:
            if "UDF: KeyboardInterrupt" in str(error):  # Ctrl-C within a fit
                raise KeyboardInterrupt from None
            raise
        except OSError as error:  # A full disk; or a query that fails late, as Arrow reports it.
            if isinstance(error, BrokenPipeError):
                raise
            raise RnaduckError(f"Cannot export {what}: {error}") from error
    return job.written


def _writer(job: Job) -> Callable[..., None]:
    is_track = job.kind == "coverage" and job.format in ("bedgraph", "bigwig")
    module, name = KINDS.get("bedgraph" if is_track else job.kind, "relations:write_relation").split(":")
    writer: Callable[..., None] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return writer


def _given(options: dict[str, Any], write: Callable[..., None], what: str) -> dict[str, Any]:
    """The options that are set. One that would have no effect is a mistake."""
    given = {name: value for name, value in options.items() if value not in (None, False, (), [])}
    taken = list(inspect.signature(write).parameters)[1:]
    for name in given.keys() - set(taken):
        others = ", ".join(map(_flag, taken)) or "no options"
        raise RnaduckError(f"{_flag(name)} does not go with {what}, which takes {others}.")
    return given


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
