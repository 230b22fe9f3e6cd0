"""The rows of a count table: which are genes or exons, and what they are called."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables.grid import Grid, are_row_numbers
from rnaduck.tables.numbers import is_number

# Headings as keys, best first.
GENE_ID = ("geneid", "ensemblgeneid", "groupid")
GENE_NAME = ("genename", "genesymbol", "symbol", "externalgenename", "hgncsymbol", "mgisymbol", "gene", "name")
EXON_ID = ("exonid", "exon", "exonbin", "featureid")
LENGTH = ("length", "genelength")
LANDMARKS = (*GENE_ID, "gene", "name", "id", "genes", "featureid", "ensemblid", "entrezid")

_SUMMARY_ROWS = {
    *("n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"),  # STAR
    *("no_feature", "ambiguous", "too_low_aqual", "not_aligned", "alignment_not_unique"),  # htseq-count
    *("ambiguous_readpair_position", "empty", "lowaqual", "notaligned"),  # DEXSeq
    *("total", "totals", "grand total", "sum"),
}
_MONTH = "(Jan|Feb|M[aä]r|Mrz|Apr|May|Jun|Jul|Aug|Sept?|O[ck]t|Nov|De[cz])"
# What a spreadsheet makes of MARCH1 and SEPT2. The worm's sep-1 and the alias Oct-4 are not among them.
_DATE = re.compile(
    rf"\d\d?[-. ]+(?i:{_MONTH})\.?(-\d+)?|{_MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?([/.])\d\d?[/.]\d{{4}}"
)
_EXON_BIN = re.compile(r'(.+?)"?:"?(E?\d{3,4})"?')


def id_column(grid: Grid) -> int:
    column = grid.find(*GENE_ID)
    if column is not None:
        return column
    # R and pandas write row numbers in front, unless told not to.
    unnamed = grid.headings[0] in ("", "X", "Unnamed: 0", "index") and len(grid.columns) > 2
    if not unnamed or not all(map(str.isdigit, grid.texts(0))):
        return 0
    # Row names that are digits may also be Entrez ids, beside a column of symbols.
    return int(grid.find(*LANDMARKS) == 1 or (are_row_numbers(grid.texts(0)) and is_words(grid, 1)))


def is_words(grid: Grid, column: int) -> bool:
    """Whether a column holds text about the genes, and not a sample's numbers."""
    if is_number(str(grid.columns[column][0])):
        return False
    texts = [text for text in grid.texts(column) if text not in ("", "NA")]
    return 2 * sum(map(is_number, texts)) < len(texts)


def feature_rows(grid: Grid, column: int) -> tuple[Grid, list[str]]:
    """The table without the rows that counters and people add to sum it up, and the ids of the rest."""
    ids = grid.texts(column)
    rows = [row for row, text in enumerate(ids) if text.lstrip("_").lower() not in _SUMMARY_ROWS]
    if not rows:
        raise RnaduckError(f"{grid.name} has only summary rows, and no genes.")
    if len(rows) < len(ids):
        grid, ids = grid.take(np.array(rows)), [ids[row] for row in rows]
    if "" in ids:
        raise RnaduckError(f"{grid.where(ids.index(''))}: the row has no gene id. Give it one, or remove the row.")
    if date := next(filter(_DATE.fullmatch, ids), None):
        raise RnaduckError(
            f"{grid.where(ids.index(date))}: the gene id '{date}' is a date. Spreadsheets turn names such as MARCH1 "
            "and SEPT2 into dates; use the original file, or restore the names."
        )
    return grid, ids


def gene_names(grid: Grid, column: int) -> list[str | None]:
    names = grid.texts(column)
    dates = [row for row, name in enumerate(names) if _DATE.fullmatch(name)]
    if dates:
        warn(
            f"{grid.where(dates[0])}: the gene name '{names[dates[0]]}' is a date, the work of a spreadsheet. "
            f"Names like it ({len(dates):,}) were left out; their genes keep their ids and counts."
        )
    for row in dates:
        names[row] = ""
    return [None if name in ("", "NA") else name for name in names]


def split_exon_bins(ids: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """The genes and bins of DEXSeq's `gene:001`, if all ids are such."""
    if not all(map(_EXON_BIN.fullmatch, ids)):
        return None
    parts = [text.replace('"', "").rpartition(":") for text in ids]
    return [part[0] for part in parts], [part[2] for part in parts]


def check_distinct(grid: Grid, ids: Sequence[Hashable], what: str, advice: str) -> None:
    if len(set(ids)) == len(ids):
        return
    first_rows: dict[Hashable, int] = {}
    for row, name in enumerate(ids):
        if (first := first_rows.setdefault(name, row)) != row:
            raise RnaduckError(
                f"{grid.where(row)}: {what} {name!r} is a duplicate of the one on {grid.line(first)}. {advice}"
            )
