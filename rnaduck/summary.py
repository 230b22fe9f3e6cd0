"""`findings` in a screenful, as `run` and `demo` print it."""

import pyarrow as pa

from rnaduck.analyses import FDR
from rnaduck.database import Row

_FORMATS = {
    "gene_id": "",
    "gene_name": "",
    "mean_count": ".1f",
    "log2fc": ".2f",
    "pvalue": ".2e",
    "padj": ".2e",
    "verdict": "",
}
_TOP = 10
_EXAMPLES = 3


def summary(findings: pa.Table) -> str:
    """The rows are in their stored order."""
    comparisons: dict[str, list[Row]] = {name: [] for name in findings["comparison"].unique().to_pylist()}
    for gene in findings.select(["comparison", "design", "method", "caveats", *_FORMATS]).to_pylist():
        comparisons[gene["comparison"]].append(gene)
    paragraphs = [text for name, genes in comparisons.items() for text in _paragraphs(name, genes)]
    return "".join(f"{text}\n\n" for text in [*paragraphs, findings["unchecked"][0].as_py()] if text).removesuffix("\n")


def _paragraphs(comparison: str, genes: list[Row]) -> list[str]:
    tested = [gene for gene in genes if gene["pvalue"] is not None]
    if not tested:
        return [f"{comparison}: too few genes have enough counts to test."]
    holding, doubtful, hidden = ([g for g in genes if g["verdict"] == name] for name in ("holds", "doubtful", "hidden"))
    heading = (
        f"{comparison} ({genes[0]['method']}, {genes[0]['design']}): {len(holding) + len(doubtful):,} of "
        f"{len(tested):,} tested genes differ at a false discovery rate of {FDR}.\n"
        f"Verdicts: {len(holding):,} holding, {len(doubtful):,} doubtful, {len(hidden):,} hidden from plain counts."
    )
    return [heading, _table(tested[:_TOP]), _examples("Doubtful", doubtful), _examples("Hidden", hidden)]


def _examples(title: str, genes: list[Row]) -> str:
    lines = [f"  {gene['gene_name'] or gene['gene_id']}: {gene['caveats']}" for gene in genes[:_EXAMPLES]]
    more = f", the first {_EXAMPLES} of {len(genes):,}" * (len(genes) > _EXAMPLES)
    return "\n".join([f"{title}{more}:", *lines]) if genes else ""


def _table(genes: list[Row]) -> str:
    columns = []
    for name, number_format in _FORMATS.items():
        cells = [name, *("" if gene[name] is None else format(gene[name], number_format) for gene in genes)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if number_format else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
