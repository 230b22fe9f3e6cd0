"""The report's table of samples, and its list of those that need a look."""

import contextlib
from typing import Any

from rnaduck import database as db
from rnaduck.plots.figure import fetch
from rnaduck.plots.outline import Outline, Unavailable

# Each column's heading, format and meaning.
_COLUMNS = {
    "level": ("Group", "", "Its group in the sample sheet."),
    "fragments": ("Fragments", ",.0f", "Reads, or pairs of reads, in its files."),
    "counted": ("Counts", ",.0f", "The sum of its genes' counts."),
    "assigned_share": ("Assigned", ".0%", "The share of its fragments that count for a gene."),
    "genes_detected": ("Genes seen", ",", "Genes with a count above 0."),
    "multi_mapped_share": ("Multi-mapped", ".0%", "The share of its fragments that map to several places."),
    "rrna_share": ("rRNA", ".1%", "The share of its fragments from ribosomal RNA genes."),
    "mitochondrial_share": ("Mito.", ".1%", "The share of its fragments that are mitochondrial."),
    "duplicate_share": ("Duplicates", ".0%", "The share of its mapped fragments that are flagged as duplicates."),
    "strand": ("Strand", "", "The strandedness that it was counted with."),
    "three_prime_bias": ("3' bias", ".2f", "Depth at the 3' end of genes over that at the 5' end. Even coverage is 1."),
    "median_tin": ("TIN", ".0f", "The median transcript integrity number: 100 for perfectly even coverage."),
    "median_di": ("DI", ".2f", "The degradation index: the share of its reads that its median gene has lost."),
}


def sample_table(study: Outline) -> dict[str, Any]:
    """Without the columns that the input cannot fill."""
    (query,) = study.query("sample_table", variable=study.variable(None))
    samples = db.rows_of(study.connection, query)
    shown = {name: column for name, column in _COLUMNS.items() if any(row[name] is not None for row in samples)}
    cells = {
        row["sample_id"]: ["" if row[name] is None else format(row[name], shown[name][1]) for name in shown]
        for row in samples
    }
    return {"sql": query, "columns": list(shown.values()), "rows": cells}


def problem_samples(study: Outline) -> dict[str, Any]:
    """What is wrong with each sample that stands out, those with most problems first."""
    problems: dict[str, list[str]] = {}
    queries = []
    for name in ("odd_samples", "poor_samples"):
        (query,) = study.query(name, variable=study.variable(None))
        # A sample without counts cannot be normalised. The other query names it.
        with contextlib.suppress(Unavailable):
            for row in fetch(study.connection, query).to_pylist():
                problems.setdefault(row["sample_id"], []).append(row["problem"])
            queries.append(query)
    worst_first = sorted(problems.items(), key=lambda item: -len(item[1]))
    return {"sql": "\n\n".join(queries), "samples": dict(worst_first)}
