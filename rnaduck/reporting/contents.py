"""All that page.html shows of a study."""

from typing import Any

import pyarrow as pa

from rnaduck import database as db
from rnaduck.analyses import FDR
from rnaduck.plots import comparisons, degradation, quality
from rnaduck.plots.figure import fetch
from rnaduck.plots.outline import Outline, Unavailable
from rnaduck.questions import Question
from rnaduck.reporting.blocks import GENES_PER_BLOCK, Blocks
from rnaduck.reporting.figures import Entry, Figures
from rnaduck.reporting.methods import methods
from rnaduck.reporting.samples import problem_samples, sample_table

_IS_INTACT = "SELECT max(di) < 0.01 FROM degradation"
_OF_SAMPLES = {
    "the map of the samples": quality.mds,
    "the assignment of reads": quality.assignment,
    "the regions of reads": quality.regions,
    "the kinds of gene": quality.biotypes,
    "coverage along genes": quality.gene_body,
}
_OF_DEGRADATION = {
    "degradation by sample": degradation.di_boxes,
    "degradation by gene": degradation.di_heat_map,
    "the correlations of degradation": degradation.di_correlations,
}
_OF_A_COMPARISON = {
    "the MA plot": comparisons.ma,
    "the volcano plot": comparisons.volcano,
    "the p-values": comparisons.pvalues,
    "the dispersions": comparisons.dispersion,
    "the fuzzy MA plot": comparisons.fuzzy_ma,
}


def page_contents(study: Outline) -> dict[str, Any]:
    blocks = Blocks()
    figures = Figures(study, blocks)
    sections = {
        "samples": [figures.overview(name, define) for name, define in _OF_SAMPLES.items()],
        "degradation": [figures.overview(name, define) for name, define in _OF_DEGRADATION.items()],
    }
    drawn = {name: _present(entries) for name, entries in sections.items()}
    views = _gene_tables(study, figures)
    return {
        "name": db.value_of(study.connection, "SELECT current_database()"),
        "study": study,
        "fdr": FDR,
        "genes": len(figures.genes),
        "problems": problem_samples(study),
        "samples": sample_table(study),
        "is_intact": "degradation" in study.results and db.value_of(study.connection, _IS_INTACT),
        "verdicts": [(question, _verdicts(study, question)) for question in study.questions],
        "missing": figures.missing,
        "methods": methods(study, has_map=sections["samples"][0] is not None),
        "page": {
            **drawn,
            "comparisons": views,
            "genes": blocks.add(pa.table({"gene_id": pa.array(figures.genes, pa.string())})),
            "genesPerBlock": GENES_PER_BLOCK,
        },
        "blocks": blocks.texts,
    }


def _gene_tables(study: Outline, figures: Figures) -> list[Entry]:
    """For each comparison its table and its figures. A study without any still has its genes to look at."""
    questions: list[Question | None] = [*study.questions] or [None]
    queries = [study.query("gene_table" if question else "gene_list", question)[0] for question in questions]
    tables = [fetch(study.connection, query) for query in queries]
    figures.rank_genes(tables)
    try:
        study.need_result("findings")
    except Unavailable as reason:
        figures.leave_out("the verdicts", reason)
    return [
        {
            "sql": query,
            "block": figures.blocks.add(table),
            "figures": _present(
                [
                    figures.overview(name, define, question.comparison if question else None)
                    for name, define in _OF_A_COMPARISON.items()
                ]
            ),
            "geneFigures": figures.of_a_gene(question),
        }
        for question, query, table in zip(questions, queries, tables, strict=True)
    ]


def _verdicts(study: Outline, question: Question) -> dict[str, db.Row]:
    return {row["verdict"]: row for row in db.rows_of(study.connection, study.query("verdicts", question)[0])}


def _present(entries: list[Entry | None]) -> list[Entry]:
    return [entry for entry in entries if entry]
