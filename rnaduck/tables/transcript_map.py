"""A table that gives each transcript's gene."""

import re
from collections.abc import Sequence

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables.grid import Grid, Source, are_row_numbers, read_grid
from rnaduck.tables.names import key

MAX_BYTES = 256 << 20

# Headings as keys, best first.
_TRANSCRIPT = (
    *("transcriptid", "transcriptstableid", "transcriptstableidversion", "ensembltranscriptid"),
    *("ensembltranscriptidversion", "txname", "txid", "targetid", "isoformid", "transcript", "tx", "isoform"),
)
_GENE = (
    *("geneid", "genestableid", "genestableidversion", "ensemblgeneid", "ensemblgeneidversion", "ensgene", "gene"),
    *("genename", "genesymbol", "symbol"),
)
_HEAD_ROWS = 20
_ENSEMBL_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d")


def read_transcript_map(source: Source) -> dict[str, str]:
    grid = read_grid(source, "transcript map", None, MAX_BYTES)
    columns = [grid.texts(column) for column in range(len(grid.columns))]
    (transcripts, genes), first = _find_columns(grid, columns)
    found: dict[str, str] = {}
    without_gene = 0
    for row in range(first, len(grid.lines)):
        transcript, gene = transcripts[row], genes[row]
        if not (transcript and (gene or grid.typed)):
            raise RnaduckError(f"{grid.where(row)}: expected a transcript and its gene, but one is missing.")
        if gene in ("NA", ""):
            without_gene += 1
        elif found.setdefault(transcript, gene) != gene:
            raise RnaduckError(
                f"{grid.where(row)}: {transcript} already belongs to {found[transcript]}, not to {gene}."
            )
    if not found:
        raise RnaduckError(f"{grid.name} has no rows of data.")
    if without_gene:
        warn(f"{grid.name} gives NA as the gene of {without_gene:,} transcripts, which are left out.")
    return found


def _find_columns(grid: Grid, columns: list[list[str]]) -> tuple[Sequence[list[str]], int]:
    """The transcripts and the genes, and their first row of data."""
    head = [list(row) for row in zip(*(column[:_HEAD_ROWS] for column in columns), strict=True)]
    # R and pandas number the rows. R's write.table gives the numbers no heading, so its header is one cell short.
    numbered = len(columns) > 2 and are_row_numbers(columns[0][1:])
    if numbered and head[0][0] and not head[0][-1]:
        head[0] = ["", *head[0][:-1]]
    for first, row in enumerate([grid.headings, *head]):
        keys = [key(cell) for cell in row]
        places = [[keys.index(heading) for heading in headings if heading in keys] for headings in (_TRANSCRIPT, _GENE)]
        if all(places):
            return [columns[found[0]] for found in places], first
    if len(columns) < 2:
        raise RnaduckError(f"{grid.name} needs two columns: a transcript, and its gene.")
    pair = columns[numbered : numbered + 2]
    first = 1 if numbered else next((row for row, cells in enumerate(head) if cells[0] and cells[1]), 0)
    one, other = (column[first:] for column in pair)
    order = _more_like_transcripts(one, other) - _more_like_transcripts(other, one)
    if not order and one != other:
        raise RnaduckError(
            f"{grid.name} does not show which column has the transcripts. Add the headings transcript_id and gene_id."
        )
    return pair[:: order or 1], first


def _more_like_transcripts(own: list[str], other: list[str]) -> bool:
    """A gene has several transcripts, whose ids extend its own or, in Ensembl's, have a T."""
    if len(set(own)) != len(set(other)):
        return len(set(own)) > len(set(other))
    alike = (_ENSEMBL_TRANSCRIPT.match(name) or gene in name for name, gene in zip(own, other, strict=True))
    return 2 * sum(map(bool, alike)) > len(own)
