"""The tables of results that `run` makes from a loaded study."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import duckdb
import pyarrow as pa

from rnaduck import database as db
from rnaduck.catalog import script
from rnaduck.errors import RnaduckError, warn
from rnaduck.questions import Question
from rnaduck.results import remove_results, stored_results
from rnaduck.udfs.comparison import alone

METHOD = "deseq2"
DEGRADATION_METHOD = "decay"
TABLES = ("de_results", "fuzzy_results", "degradation", "findings")

_UNEVEN_SHARE_TO_WARN = 0.05
_OF_A_COMPARISON = "SELECT $comparison AS comparison, $design AS design, $method AS method, * FROM "
_DE = _OF_A_COMPARISON + "de($target, $reference, variable := $variable, design := $design, method := $method)"
# With its source named, it does not repeat what `libraries` says of the aligner.
_FUZZY = _OF_A_COMPARISON + "fuzzy_de($target, $reference, $variable, design := $design, source := 'trapezoids')"
_AUDIT = _OF_A_COMPARISON + "audit($target, $reference, $variable, $design, $method)"
_DEGRADATION = "SELECT $method AS method, * FROM degnorm(method := $method)"


class Results(NamedTuple):
    tables: dict[str, list[pa.Table]]
    skipped: dict[str, str]  # why the study does not allow a table


def analyse(connection: db.Connection, questions: Sequence[Question], excluded: Sequence[str]) -> Results:
    """Nothing is stored yet. A study without reads, or with a handful of genes, gets `de_results` alone."""
    calls: dict[str, tuple[str, list[Mapping[str, str]]]] = {
        "de_results": (_DE, [_parameters(question, METHOD) for question in questions]),
        "fuzzy_results": (_FUZZY, [_parameters(_by_groups(question), "fuzzy") for question in questions]),
        "degradation": (_DEGRADATION, [{"method": DEGRADATION_METHOD}]),
        "findings": (_AUDIT, [_parameters(question, METHOD) for question in questions]),
    }
    results = Results({}, {})
    for name, (query, parameters) in calls.items():
        try:
            # The functions read the exclusions from the study, which must not keep them if a fit fails.
            with db.trial(connection):
                store_exclusions(connection, excluded)
                results.tables[name] = [connection.sql(query, params=given).to_arrow_table() for given in parameters]
        except duckdb.InvalidInputException as refusal:
            if name == "de_results" or "Python exception" in str(refusal):
                raise
            results.skipped[name] = str(refusal).removeprefix("Invalid Input Error: ")
    return results


def store_exclusions(connection: db.Connection, excluded: Sequence[str]) -> None:
    connection.execute("DELETE FROM _rna.excluded_samples")
    connection.execute("INSERT INTO _rna.excluded_samples SELECT unnest(?::VARCHAR[])", [list(excluded)])


def store_results(connection: db.Connection, results: Results) -> None:
    """To be called in a transaction."""
    remove_results(connection)
    for name, parts in results.tables.items():
        connection.execute(script(f"statistics/results/{name}"))
        db.insert_row(connection, "_rna.stored_results", name=name)
        for rows in parts:
            db.insert(connection, name, rows)
    if "degradation" in results.tables:
        connection.execute(script("steps/median_degradation"))


def warn_of_uneven_degradation(connection: db.Connection, questions: Sequence[Question]) -> None:
    """`de_results` is the plain test, which takes a loss of RNA on one side for a change."""
    for question in questions:
        parameters = {"variable": question.variable, "target": question.target, "reference": question.reference}
        share = db.value_of(connection, script("steps/uneven_degradation"), parameters)
        if share and share > _UNEVEN_SHARE_TO_WARN:
            warn(
                f"{question.comparison}: in {share:.0%} of the genes one side is more degraded than the other, which "
                "de_results takes for a change. de(..., offsets := 'degradation') allows for it."
            )


def refuse_foreign_results(connection: db.Connection) -> None:
    own = stored_results(connection)
    for name in TABLES:
        if name not in own and db.value_of(connection, "SELECT _rna_exists(?)", [name]):
            raise RnaduckError(f"The database has a {name} that `run` did not make. Rename it, or drop it.")


def _by_groups(question: Question) -> Question:
    return question._replace(design=alone(question.variable))


def _parameters(question: Question, method: str) -> dict[str, str]:
    return {**question._asdict(), "comparison": question.comparison, "method": method}
