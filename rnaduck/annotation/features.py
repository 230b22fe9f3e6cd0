"""Choosing the rows that reads are counted on, and checking them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rnaduck.annotation import vocabulary
from rnaduck.annotation.arrays import coalesce, indices, number_groups
from rnaduck.annotation.fields import LAST_POSITION
from rnaduck.annotation.hierarchy import Hierarchy
from rnaduck.annotation.rows import Request, Rows
from rnaduck.annotation.strings import Codes
from rnaduck.errors import RnaduckError, warn

STRANDS = ("+", "-", ".")
NO_STRAND = 2
_STRAND_OF = {"+": 0, "-": 1, ".": NO_STRAND, "?": NO_STRAND, "*": NO_STRAND}

# What may stand for a gene, best first.
_EXONS, _PARTS, _TRANSCRIPT_SPAN, _GENE_SPAN, _NOTHING = range(5)


@dataclass(frozen=True)
class Features:
    """The counted rows, in file order."""

    row: Codes
    gene_id: Codes
    chrom: Codes
    start: Codes
    stop: Codes
    strand: NDArray[np.int8]


def choose_features(hierarchy: Hierarchy, request: Request) -> Features:
    rows = hierarchy.rows
    tiers = _tiers(hierarchy, request)
    chosen = indices(tiers < _NOTHING)
    if not len(chosen):
        wanted = " or ".join(request.feature_types or ("exon", "CDS", "transcript", "gene"))
        advice = "" if rows.is_saf else " Name a type that its third column holds, with -t."
        raise RnaduckError(f"{rows.name} has no {'' if rows.is_saf else wanted + ' '}rows.{advice}")
    tiers = tiers[chosen]
    genes, orphans = hierarchy.gene_ids(chosen)
    # Whatever the features are grouped by, it is their true gene that has exons or lacks them.
    true_genes = genes
    if request.gene_attribute and not rows.is_saf:
        genes = hierarchy.inherited(chosen, request.gene_attribute)
        true_genes = coalesce(true_genes, genes)
    elif len(orphans):
        parent = rows.strings[rows.value(orphans[:1], "Parent")[0]]
        warn(f"{rows.where(orphans[0])}: no row has the ID {parent!r}, so such a Parent is taken for the gene.")
    kept = _best_of_each_gene(rows, true_genes, tiers)
    expected = kept | ((tiers == tiers.min()) & (true_genes == 0))
    kept &= _named(rows, chosen, genes, expected, request.gene_attribute or "gene_id")
    chosen, genes = chosen[kept], genes[kept]
    if not request.details and "Parent" in rows.attributes:
        # Without transcripts, an exon that several of them share is one feature.
        once = number_groups(rows.line[chosen], genes)[1]
        chosen, genes = chosen[once], genes[once]

    chrom = rows.chrom[chosen]
    if not chrom.all():
        raise RnaduckError(f"{rows.where(chosen[chrom.argmin()])}: the chromosome is missing. Mend or remove the line.")
    start, stop = _positions(rows, chosen, rows.start, "start"), _positions(rows, chosen, rows.stop, "end")
    if not start.all():
        warn(
            f"{rows.where(chosen[start.argmin()])}: a start of 0 is read as 1. Positions count from 1: if the file was "
            "made from BED, add 1 to every start."
        )
        start = np.maximum(start, 1)
    if (stop < start).any():
        first = (stop < start).argmax()
        raise RnaduckError(
            f"{rows.where(chosen[first])}: the feature ends at {stop[first]}, before its start at {start[first]}. "
            "Put the smaller position first, on either strand."
        )
    return Features(chosen, genes, chrom, start, stop, _strands(rows, chosen))


def _tiers(hierarchy: Hierarchy, request: Request) -> NDArray[np.int8]:
    tiers = np.full(len(hierarchy.rows.line), _NOTHING, np.int8)
    if hierarchy.rows.is_saf:
        tiers[:] = _EXONS
    elif request.feature_types:
        tiers[hierarchy.has_type(request.feature_types.__contains__)] = _EXONS
    else:
        tiers[hierarchy.is_gene] = _GENE_SPAN
        tiers[hierarchy.has_type(lambda name: name.lower().endswith(vocabulary.TRANSCRIPT_ENDINGS))] = _TRANSCRIPT_SPAN
        tiers[hierarchy.has_type(vocabulary.spellings(vocabulary.PART_TYPES).__contains__)] = _PARTS
        tiers[hierarchy.has_type(vocabulary.spellings(vocabulary.EXON_TYPES).__contains__)] = _EXONS
    return tiers


def _named(rows: Rows, chosen: Codes, genes: Codes, expected: NDArray[np.bool_], key: str) -> NDArray[np.bool_]:
    """Which rows have a gene. The user hears of those that are `expected` to, and do not."""
    named = genes.astype(np.bool_)
    lost = chosen[expected & ~named]
    if len(lost) == np.count_nonzero(expected):
        raise RnaduckError(
            f"{rows.where(lost[0])}: neither this feature nor any other has a {key}. "
            "Name the attribute that holds the gene, with -g."
        )
    if len(lost):
        warn(f"{rows.where(lost[0])}: features without a {key} are left out, here and {len(lost):,} in all.")
    return named


def _best_of_each_gene(rows: Rows, genes: Codes, tiers: NDArray[np.int8]) -> NDArray[np.bool_]:
    best = np.full(len(rows.strings), _NOTHING, np.int8)
    for tier in reversed(range(_NOTHING)):
        best[genes[tiers == tier]] = tier
    best[0] = _NOTHING
    coding, spanned = indices(best == _PARTS), indices((best > _PARTS) & (best < _NOTHING))

    def report(which: Codes, outcome: str) -> None:
        if len(which):
            warn(f"{rows.name}: genes {outcome}: {rows.strings[which[0]]}, and {len(which):,} in all.")

    report(coding, "without exon rows are counted on their CDS")
    # Where exons are the rule, a bare span may hide introns, and would take reads from the genes inside them.
    if np.count_nonzero(best == _EXONS) >= len(coding) + len(spanned):
        report(spanned, "without exon or CDS rows are left out")
        best[spanned] = _NOTHING
    else:
        report(spanned, "without exon or CDS rows are counted on their whole span, introns included")
    return np.equal(best[genes], tiers)


def _positions(rows: Rows, chosen: Codes, column: Codes, what: str) -> Codes:
    positions = column[chosen]
    # R writes 1e+05 and pandas 1001.0.
    for index in np.flatnonzero(positions <= 0):
        text = rows.strings[-positions[index]]
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (0 <= value <= LAST_POSITION and value.is_integer()) or text[-4:] == ".000":
            raise RnaduckError(
                f"{rows.where(chosen[index])}: the {what} is {text!r}. "
                f"Positions are whole numbers from 1 to {LAST_POSITION:,}, written without separators."
            )
        positions[index] = value
    return positions


def _strands(rows: Rows, chosen: Codes) -> NDArray[np.int8]:
    codes = rows.strand[chosen]
    meaning = np.full(len(rows.strings) + len(_STRAND_OF), -1, np.int8)
    meaning[rows.strings.add(_STRAND_OF)] = list(_STRAND_OF.values())
    strands = meaning[codes]
    if strands.min() < 0:
        first = strands.argmin()
        raise RnaduckError(
            f"{rows.where(chosen[first])}: the strand is {rows.strings[codes[first]]!r}. Use +, - or a dot."
        )
    return strands
