"""What a study has to show: its inputs, its stored results and its comparisons."""

import json
import re
from string import Template

from rnaduck import database as db
from rnaduck.analyses import FDR
from rnaduck.catalog import script
from rnaduck.errors import RnaduckError
from rnaduck.functions import register
from rnaduck.questions import Question
from rnaduck.results import outdated_by_edit, stored_results
from rnaduck.study import Study
from rnaduck.udfs.comparison import USUAL_VARIABLE
from rnaduck.udfs.errors import listing

# Results that were stored without an audit.
_UNAUDITED = f"""(
    SELECT *, if(padj < {FDR}, 'called', 'unchanged') AS verdict, NULL::VARCHAR AS caveats, NULL::VARCHAR AS unchecked,
        NULL::DOUBLE AS corrected_log2fc, NULL::DOUBLE AS corrected_padj, []::VARCHAR[] AS causes,
        NULL::VARCHAR AS shares_with, NULL::VARCHAR AS copy_of
    FROM de_results
)"""
_UNMEASURED = "(SELECT '' AS sample_id, '' AS gene_id, 0.0::DOUBLE AS di, 0.0::DOUBLE AS log_offset WHERE FALSE)"
_LAST_RUN = "SELECT parameters FROM provenance WHERE step = 'run' ORDER BY time DESC, rowid DESC LIMIT 1"


class Unavailable(RnaduckError):  # noqa: N818
    """The study lacks what a figure needs. The message says what, in words for the report's reader."""


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class Outline:
    def __init__(self, study: Study | db.Connection) -> None:
        self.connection = connection = study.connection if isinstance(study, Study) else study
        if db.format_version(connection) is None:
            raise RnaduckError("The database is not a study. `rnaduck load` or `rnaduck run` makes one.")
        if db.value_of(connection, "SELECT studies FROM _rna.attached_studies") > 1:
            raise RnaduckError("Several studies are attached. To draw one, open it alone with rnaduck.connect().")
        register(connection)
        # Old verdicts beside new labels would contradict each other.
        self._outdated = outdated_by_edit(connection)
        self.results = [] if self._outdated else stored_results(connection)
        self.samples: int = db.value_of(connection, "SELECT count(*) FROM samples")
        self.has_counts, self.has_reads, self.on_transcripts = connection.execute(
            "SELECT bool_or(kind != 'exon counts'), bool_or(kind = 'alignments'), bool_or(reference = 'transcriptome')"
            " FROM libraries"
        ).fetchall()[0]
        run = json.loads(db.value_of(connection, _LAST_RUN)) if "de_results" in self.results else {}
        self.questions = [Question(**question) for question in run.get("comparisons", [])]
        self.skipped: dict[str, str] = run.get("skipped", {})
        self.excluded: list[str] = db.value_of(
            connection, "SELECT coalesce(list(sample_id ORDER BY sample_id), []) FROM _rna.excluded_samples"
        )
        self.columns = connection.sql("FROM samples").columns

    def question(self, comparison: str | None) -> Question:
        """The comparison that is named in full or as TARGET:REFERENCE. A study's only one needs no name."""
        self.need_result("de_results")
        fitting = [q for q in self.questions if comparison in (None, q.comparison, f"{q.target}:{q.reference}")]
        if len(fitting) != 1:
            names = listing([question.comparison for question in self.questions])
            raise RnaduckError(f"Say which comparison to draw with comparison=. The study has {names}.")
        return fitting[0]

    def variable(self, named: str | None) -> str | None:
        """The column of the sample sheet that groups the samples, if there is one."""
        if named is None:
            usual = self.questions[0].variable if self.questions else USUAL_VARIABLE
            return usual if usual in self.columns else None
        if named not in self.columns:
            raise RnaduckError(f"The sample sheet has no column '{named}'. Its columns are {listing(self.columns)}.")
        return named

    def gene(self, name: str) -> tuple[str, str]:
        """The id and the label of the gene with this id, or else with this name."""
        genes = self.connection.execute(
            "SELECT gene_id, coalesce(gene_name, gene_id) FROM genes WHERE $1 IN (gene_id, gene_name)"
            " QUALIFY rank() OVER (ORDER BY gene_id != $1) = 1 ORDER BY gene_id",
            [name],
        ).fetchall()
        if not genes:
            raise RnaduckError(f"The study has no gene with the id or name '{name}'.")
        if len(genes) > 1:
            raise RnaduckError(f"Several genes are named '{name}'. Give an id: {listing([g[0] for g in genes])}.")
        return genes[0][0], genes[0][1]

    def need_counts(self) -> None:
        if not self.has_counts:
            raise Unavailable("The study has no gene counts. `rnaduck load` adds them.")

    def need_reads(self) -> None:
        self.need_counts()
        if not self.has_reads:
            raise Unavailable("This needs aligned reads, and the study was made from counts.")

    def need_genome(self) -> None:
        self.need_reads()
        if self.on_transcripts:
            raise Unavailable("This needs reads that were aligned to a genome, and these were aligned to transcripts.")

    def need_result(self, table: str) -> None:
        if table in self.results:
            return
        if self._outdated:
            raise Unavailable(self._outdated)
        if table in self.skipped:
            # Advice on a function's arguments is of no use to a reader.
            sentences = re.split(r"(?<=\.) ", self.skipped[table])
            raise Unavailable(" ".join(sentence for sentence in sentences if ":=" not in sentence))
        if self.questions:
            raise Unavailable("The stored results lack this. Another `rnaduck run` adds it.")
        raise Unavailable("The study has not been tested since it was loaded. `rnaduck run` does that.")

    def query(self, name: str, question: Question | None = None, *, variable: str | None = None) -> list[str]:
        """The text of a file of sql/figures with its blanks filled, cut where the list of genes belongs."""
        variable = question.variable if question else variable
        level = f"coalesce(samples.{db.quote_name(variable)}::VARCHAR, 'not given')" if variable else "'all samples'"
        blanks = {
            "level": level,
            "variable": literal(variable),
            "degradation": "degradation" if "degradation" in self.results else _UNMEASURED,
            "findings": "findings" if "findings" in self.results else _UNAUDITED,
            **({"comparison": literal(question.comparison), "design": literal(question.design)} if question else {}),
        }
        return [Template(piece).substitute(blanks) for piece in script(f"figures/{name}").strip().split("$genes")]
