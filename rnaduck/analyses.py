"""The tables of results that `run` makes from a loaded study."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from rnaduck import database as db
from rnaduck.catalog import script
from rnaduck.errors import RnaduckError, RnaduckWarning, warn
from rnaduck.progress import progress_bar
from rnaduck.questions import Question
from rnaduck.results import digest_of_samples, remove_results, stored_results
from rnaduck.steps import Step, files_key, key_of, remember_steps, study_key
from rnaduck.udfs.comparison import alone
from rnaduck.udfs.formula import parse_formula

METHOD = "deseq2"
FDR = 0.05
TABLES = ("de_results", "fuzzy_results", "degradation", "spurious_loci", "findings")

_UNEVEN_SHARE_TO_WARN = 0.05
_OF_A_COMPARISON = "SELECT $comparison AS comparison, $design AS design, $method AS method, * FROM "
_DE = _OF_A_COMPARISON + "de($target, $reference, variable := $variable, design := $design, method := $method)"
# With its source named, it does not repeat what `libraries` says of the aligner.
_FUZZY = _OF_A_COMPARISON + "fuzzy_de($target, $reference, $variable, design := $design, source := 'trapezoids')"
_DEGRADATION = "SELECT 'decay' AS method, * FROM degnorm(method := 'decay')"
_LOCI = """
    SELECT gene_id, gene_name, score, spurious, assistant_id, reason, annotated, chrom, start, stop, fragments, note
    FROM spurious_genes()
"""
_SHARING = "FROM _rna_audit_sharing('_rna_run_obstacles', '_rna_run_loci', NULL, NULL)"
_NO_LOSSES = "SELECT '' AS sample_id, '' AS gene_id, 0.0::DOUBLE AS log_offset LIMIT 0"
_NO_LOCI = "SELECT '' AS gene_id, false AS spurious, '' AS assistant_id LIMIT 0"


class Analysis:
    """Makes the results of a run, and takes over what `earlier` steps have made. Nothing is stored until `store`."""

    def __init__(self, connection: db.Connection, excluded: Sequence[str], earlier: Mapping[str, Step]) -> None:
        self.connection, self.excluded, self.earlier = connection, excluded, earlier
        self.steps: list[Step] = []
        self.skipped: dict[str, str] = {}  # why the study does not allow a table
        self._study_key = study_key(connection)

    def analyse(self, questions: Sequence[Question], *, progress: bool) -> None:
        """A study without reads, or with a handful of genes, gets `de_results` and `findings` alone."""
        with progress_bar("Analysing", 3 * len(questions) + 2, unit=" steps", show=progress) as self._bar:
            plain = [self._step("de_results", q, self._query, _DE, _parameters(q, METHOD)) for q in questions]
            with self._optional("fuzzy_results"):
                for question in map(_by_groups, questions):
                    self._step("fuzzy_results", question, self._query, _FUZZY, _parameters(question, "fuzzy"))
            with self._optional("degradation"):
                self._step("degradation", None, self._query, _DEGRADATION)
            files = files_key(self.connection)
            with self._optional("spurious_loci"):
                self._step("spurious_loci", None, self._query, _LOCI, needs=files)
            for question, rows in zip(questions, plain, strict=True):
                self._step("findings", question, self._audit, question, rows, needs=(files, self._refusals()))
        for message in dict.fromkeys(message for step in self.steps for message in step.warnings):
            warn(message)

    def store(self) -> None:
        """To be called in a transaction."""
        store_exclusions(self.connection, self.excluded)
        if [step.key for step in self.steps] == list(self.earlier) and stored_results(self.connection):
            return
        remove_results(self.connection)
        for name in dict.fromkeys(step.table for step in self.steps):
            self.connection.execute(script(f"statistics/results/{name}"))
            db.insert_row(self.connection, "_rna.stored_results", name=name)
        for step in self.steps:
            db.insert(self.connection, step.table, step.rows)
        if "degradation" not in self.skipped:
            self.connection.execute(script("steps/median_degradation"))
        remember_steps(self.connection, self.steps)

    def computed(self) -> list[str]:
        """The steps that were not taken over."""
        new = [step for step in self.steps if step.key not in self.earlier]
        return [f"{step.table} {step.comparison or ''}".strip() for step in new]

    def _step(
        self, table: str, question: Question | None, make: Callable[..., pa.Table], *given: object, needs: object = None
    ) -> pa.Table:
        """`needs` is what the rows depend on besides the study and the question."""
        samples = digest_of_samples(self.connection, covariates_of(self.connection, [question] if question else []))
        key = key_of(self._study_key, table, question, self.excluded, samples, needs)
        step = self.earlier.get(key)
        if step is None:
            with warnings.catch_warnings(record=True, action="always", category=RnaduckWarning) as said:
                rows = make(*given)
            for other in (warning for warning in said if not issubclass(warning.category, RnaduckWarning)):
                warnings.warn_explicit(other.message, other.category, other.filename, other.lineno)
            # The second test of the audit would only repeat what the first has said, of other counts.
            messages = [str(w.message) for w in said if issubclass(w.category, RnaduckWarning) and table != "findings"]
            step = Step(table, question.comparison if question else None, key, rows, messages)
        self.steps.append(step)
        self._bar.update()
        return step.rows

    @contextlib.contextmanager
    def _optional(self, table: str) -> Iterator[None]:
        """A table that the study may not allow."""
        try:
            yield
        except duckdb.InvalidInputException as refusal:
            if "Python exception" in str(refusal):
                raise
            self.steps = [step for step in self.steps if step.table != table]
            self.skipped[table] = _without_folders(self.connection, str(refusal).removeprefix("Invalid Input Error: "))

    def _refusals(self) -> dict[str, str | None]:
        return {name: self.skipped.get(name) for name in ("degradation", "spurious_loci")}

    def _audit(self, question: Question, plain: pa.Table) -> pa.Table:
        inputs = self._audit_inputs
        corrects = any(inputs[name].num_rows for name in ("sharing", "losses"))
        parameters = {**_parameters(question, METHOD), "fdr": FDR, "corrects": corrects}
        return self._query(script("steps/findings"), parameters, plain=plain, **inputs)

    @functools.cached_property
    def _audit_inputs(self) -> dict[str, pa.Table]:
        """What all comparisons share."""
        obstacles = self._query("FROM _rna_obstacles(NULL, NULL, $degradation, $spurious_loci)", self._refusals())
        made = {step.table: step.rows for step in self.steps}
        losses = made["degradation"] if obstacles["degradation"].null_count else self._query(_NO_LOSSES)
        loci = made["spurious_loci"] if obstacles["silent_copies"].null_count else self._query(_NO_LOCI)
        inputs = {"obstacles": obstacles, "loci": loci}
        return {**inputs, "losses": losses, "sharing": self._query(_SHARING, **inputs)}

    def _query(self, query: str, parameters: Mapping[str, object] | None = None, **relations: pa.Table) -> pa.Table:
        # The functions read the exclusions from the study, which must not keep them if a fit fails.
        with db.trial(self.connection):
            store_exclusions(self.connection, self.excluded)
            for name, rows in relations.items():
                with db.registered(self.connection, rows) as incoming:
                    self.connection.execute(f"CREATE TEMP TABLE _rna_run_{name} AS FROM {incoming}")
            return self.connection.sql(query, params=parameters).to_arrow_table()


def covariates_of(connection: db.Connection, questions: Sequence[Question]) -> list[str]:
    columns = connection.sql("FROM samples").columns
    return sorted({used.column for question in questions for used in parse_formula(question.design, columns).variables})


def store_exclusions(connection: db.Connection, excluded: Sequence[str]) -> None:
    connection.execute("DELETE FROM _rna.excluded_samples")
    connection.execute("INSERT INTO _rna.excluded_samples SELECT unnest(?::VARCHAR[])", [list(excluded)])


def warn_of_uneven_degradation(connection: db.Connection, questions: Sequence[Question]) -> None:
    """`de_results` is the plain test, which takes a loss of RNA on one side for a change."""
    for question in questions:
        share = db.value_of(connection, script("steps/uneven_degradation"), {"comparison": question.comparison})
        if share and share > _UNEVEN_SHARE_TO_WARN:
            warn(
                f"{question.comparison}: in {share:.0%} of the genes one side is more degraded than the other, which "
                "de_results takes for a change. The verdicts in findings allow for it."
            )


def refuse_foreign_results(connection: db.Connection) -> None:
    own = stored_results(connection)
    for name in TABLES:
        if name not in own and db.value_of(connection, "SELECT _rna_exists(?)", [name]):
            raise RnaduckError(f"The database has a {name} that `run` did not make. Rename it, or drop it.")


def _without_folders(connection: db.Connection, text: str) -> str:
    """Refusals and notes go into the results and the report, which people pass on."""
    query = "SELECT path FROM _rna.libraries UNION SELECT value FROM _rna.settings WHERE name = 'fasta'"
    for path in sorted((path for (path,) in connection.sql(query).fetchall() if path), key=len, reverse=True):
        text = text.replace(path, Path(path).name)
    return text


def _by_groups(question: Question) -> Question:
    return question._replace(design=alone(question.variable))


def _parameters(question: Question, method: str) -> dict[str, str]:
    return {**question._asdict(), "comparison": question.comparison, "method": method}
