"""The whole job in one call: from reads or counts, and a sample sheet, to ranked genes."""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import duckdb
import pyarrow as pa

from rnaduck import database as db
from rnaduck import resources
from rnaduck.analyses import METHOD, Analysis, covariates_of, refuse_foreign_results, warn_of_uneven_degradation
from rnaduck.errors import RnaduckError, warn
from rnaduck.files import refuse_to_overwrite, written_whole
from rnaduck.options import LoadOptions, PathLike
from rnaduck.planning import read_sheet
from rnaduck.questions import Question, settle_questions
from rnaduck.results import OutdatedResults, remember_covariates, stored_results
from rnaduck.steps import earlier_steps
from rnaduck.study import connect, connect_to_load
from rnaduck.tables.count_files import is_count_file
from rnaduck.udfs.errors import listing
from rnaduck.udfs.experiment import Sheet

Returned = Literal["de_results", "findings"]

DEMO_STUDY = "study.duckdb"
DEMO_REPORT = "report.html"

_DEMO_MARK = ".rnaduck-demo"
_LIMITS = ("threads", "memory", "scheduler")


def run(
    database: str | os.PathLike[str],
    *,
    design: str | None = None,
    compare: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    report: str | os.PathLike[str] | None = None,
    table: Returned = "de_results",
    **load_options: Any,
) -> pa.Table:
    """Load a study, test and audit its comparisons, and store the results. Returns `de_results`, best evidence first.

    The sheet, the design and the comparisons are checked before any reads are. Another run on the same file loads
    and computes only what is new, and replaces the results, the design and the exclusions.

    Args:
        database: the study's file, which is made if need be.
        design: a formula such as `~ batch + condition`; by default the compared variable alone.
        compare: each as `[VARIABLE:]TARGET:REFERENCE`. Two conditions of which one is named as a control need none.
        exclude: samples to keep in the tables but out of every fit.
        report: an HTML file to write the study's report to.
        table: `findings` to get the audited results in place of the plain test. Both are stored.
        load_options: those of `Study.load`. Here `threads`, `memory` and `scheduler` hold for the whole run.

    >>> results = rnaduck.run("study.duckdb", annotation="genes.gtf.gz", samples="samples.csv")
    """
    if table not in get_args(Returned):
        raise RnaduckError(f"table must be one of {listing(get_args(Returned))}, not {table!r}.")
    limits = {name: given for name in _LIMITS if (given := load_options.pop(name, None)) is not None}
    # `using` is for the whole process, which a run without limits should leave alone.
    with resources.using(**limits) if limits else contextlib.nullcontext():
        return _run(database, design, _as_list(compare), sorted(set(_as_list(exclude))), report, table, load_options)


def _run(
    database: PathLike,
    design: str | None,
    compare: list[str],
    excluded: list[str],
    report: PathLike | None,
    table: Returned,
    load_options: dict[str, Any],
) -> pa.Table:
    options = LoadOptions(**load_options)
    given = read_sheet(options)  # only here, since it may be a pipe
    # A mistake must not leave an empty file behind.
    with connect(database if Path(database).exists() else None) as study:
        sheet = _fitted_samples(study.connection, given.samples, excluded)
        questions = settle_questions(sheet, design, compare)
        _require_genes(study.connection, options, [library.path for library in given.libraries])
        refuse_foreign_results(study.connection)
    if report is not None:
        _check_report_path(Path(report), Path(database), options, [library.path for library in given.libraries])
    with connect_to_load(database) as study:
        connection = study.connection
        # Loading drops every result, also those that the change does not touch.
        earlier = earlier_steps(connection)
        with _replacing_results(connection):
            if given.samples.num_rows or _changes_the_study(options):
                study.load(**{**load_options, "samples": given})
            _warn_of_dropped_choices(connection, questions[0].design if design is None else None, excluded)
            analysis = Analysis(connection, excluded, earlier)
            analysis.analyse(questions, progress=options.progress)
            with db.transaction(connection):
                analysis.store()
                _store_choices(connection, questions, analysis)
        if "degradation" not in analysis.skipped:
            warn_of_uneven_degradation(connection, questions)
        if report is not None:
            from rnaduck.reporting import write_report

            write_report(connection, report)
        return study.sql(f"FROM {table}").to_arrow_table()


def demo(directory: str | os.PathLike[str], *, table: Returned = "de_results", progress: bool = False) -> pa.Table:
    """Simulate a small study in a folder, `run` it and write its report. An earlier demo there is used again."""
    from rnaduck.simulator import simulate

    database, mark = Path(directory, DEMO_STUDY), Path(directory, _DEMO_MARK)
    if not mark.exists():
        for path in (database, Path(directory, DEMO_REPORT)):
            if path.exists():
                raise RnaduckError(f"{path} exists, and is not from a demo. Choose another folder.")
        simulation = simulate(directory, progress=progress)
        mark.write_text(json.dumps({"annotation": simulation.annotation.name, "samples": simulation.samples.name}))
    inputs: dict[str, Any] = {option: Path(directory, name) for option, name in json.loads(mark.read_text()).items()}
    return run(database, report=Path(directory, DEMO_REPORT), table=table, progress=progress, **inputs)


def _changes_the_study(options: LoadOptions) -> bool:
    """Even without a sample sheet."""
    tables = (options.annotation, options.transcript_map, options.counts, options.lengths, options.exon_counts)
    return options.strand != "auto" or any(source is not None for source in (*tables, options.aliases, options.fasta))


def _one_or_several(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _fitted_samples(connection: db.Connection, new_samples: pa.Table, excluded: list[str]) -> Sheet:
    """The sheet that `de` will see once the new samples have joined the stored ones."""
    samples: dict[str, dict[str, Any]] = {}
    with db.registered(connection, new_samples) as new:
        query = f"SELECT true AS _rna_new, * FROM {new}"
        if db.format_version(connection) is not None:
            query += " UNION ALL BY NAME SELECT false AS _rna_new, * FROM samples"
        rows = connection.execute(f"SELECT to_json(listed) FROM ({query}) AS listed ORDER BY _rna_new").fetchall()
    for row in (json.loads(text) for (text,) in rows):
        del row["_rna_new"]
        known = samples.setdefault(row["sample_id"], row)
        known |= {column: value for column, value in row.items() if value is not None}
    if not samples:
        raise RnaduckError("There are no samples. Give a sample sheet with --samples.")
    if unknown := [name for name in excluded if name not in samples]:
        raise RnaduckError(f"Cannot exclude {listing(unknown)}: the samples are {listing(samples)}.")
    fitted = [row for name, row in sorted(samples.items()) if name not in excluded]
    if not fitted:
        raise RnaduckError("Every sample is excluded, so there is nothing to test.")
    return {column: [row[column] for row in fitted] for column in fitted[0]}


def _check_report_path(report: Path, database: Path, options: LoadOptions, files: list[Path]) -> None:
    """Before the work, and not after it."""
    if report.resolve() == database.resolve():
        raise RnaduckError(f"{report} is the study itself. Choose another name for the report.")
    named = [source for value in vars(options).values() for source in _one_or_several(value)]
    refuse_to_overwrite(report, [*files, *(Path(name) for name in named if isinstance(name, str | os.PathLike))])
    with written_whole(report):
        pass


def _require_genes(connection: db.Connection, options: LoadOptions, files: list[Path]) -> None:
    sources = (options.annotation, options.transcript_map, options.counts)
    if any(source is not None for source in sources) or any(map(is_count_file, files)):
        return
    if db.format_version(connection) is None or not db.value_of(connection, "SELECT count(*) FROM genes"):
        exons = " To test exons alone, use `rnaduck load` and diff_splice()." * (options.exon_counts is not None)
        raise RnaduckError(
            f"There are no genes to test. Give an annotation with --annotation, or gene counts with --counts.{exons}"
        )


@contextlib.contextmanager
def _replacing_results(connection: db.Connection) -> Iterator[None]:
    """That loading drops the old results is news only if no new ones follow."""
    had_results = ", ".join(stored_results(connection))
    try:
        with warnings.catch_warnings(action="ignore", category=OutdatedResults):
            yield
    except (RnaduckError, duckdb.Error):
        if had_results and not stored_results(connection):
            warn(f"Dropped {had_results}, since the newly loaded data outdate them.", OutdatedResults)
        raise


def _warn_of_dropped_choices(connection: db.Connection, default_design: str | None, excluded: list[str]) -> None:
    """A run depends on its own arguments alone, which may surprise someone who left one out."""
    before = db.get_setting(connection, "design")
    if default_design and before and before != default_design:
        warn(f"The last run fitted '{before}'. Without --design, this one fits '{default_design}'.")
    stored = connection.execute("SELECT sample_id FROM _rna.excluded_samples ORDER BY sample_id").fetchall()
    if returning := [name for (name,) in stored if name not in excluded]:
        warn(f"The last run excluded {listing(returning)}. Without --exclude, this one fits them.")


def _store_choices(connection: db.Connection, questions: list[Question], analysis: Analysis) -> None:
    db.set_setting(connection, "design", questions[0].design)
    db.set_setting(connection, "variable", questions[0].variable)
    remember_covariates(connection, covariates_of(connection, questions))
    parameters = {
        "comparisons": [question._asdict() for question in questions],
        "exclude": analysis.excluded,
        "method": METHOD,
        "skipped": analysis.skipped,
        "computed": analysis.computed(),
    }
    db.record_step(connection, "run", parameters)
