"""Measures how many bases a placement shares with each gene, for the rules that need lengths."""

import numpy as np

from rnaduck.reads import classes as c
from rnaduck.reads import rows as r
from rnaduck.reads.blocks import POSITION, append_blocks, earlier_block, mate_blocks
from rnaduck.reads.classes import ANTISENSE, SENSE, Geometry
from rnaduck.reads.exon_index import STRAND_BITS, STRANDS, Segments, on_line, segment_at
from rnaduck.reads.rows import Ints, Longs
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, load_u32

_MINUS, _EITHER = STRANDS.index("-"), STRANDS.index(".")


@helper
def _zero() -> int:
    """For a literal 0, numba compiles a second copy of each helper that it is passed to."""
    return int(np.int64(0))


@helper
def _soft_clip(rows: Bytes, alignment: int, index: int, step: int) -> int:
    """The length of the soft clip at one end of a CIGAR, looking inwards from this operation."""
    while 0 <= index < load_i32(rows, alignment + r.OPERATION_COUNT):
        operation = load_u32(rows, alignment + r.OPERATIONS + 4 * index)
        if operation & 15 != r.HARD_CLIP:
            return operation >> 4 if operation & 15 == r.SOFT_CLIP else 0
        index += step
    return 0


@helper
def _has_insertion(rows: Bytes, alignment: int, insertion: int, place: int) -> bool:
    position = load_i32(rows, alignment + r.CONTIG) << 32 | load_i32(rows, alignment + r.START)
    for index in range(load_i32(rows, alignment + r.OPERATION_COUNT)):
        operation = load_u32(rows, alignment + r.OPERATIONS + 4 * index)
        if operation == insertion and position == place:
            return True
        position += (operation >> 4) * (r.MOVES_ON_REFERENCE >> (operation & 15) & 1)
    return False


@helper
def _inserted_bases(rows: Bytes, row: int, mate: int, blocks: Longs, other: int, other_end: int) -> int:
    """Under the other mate's blocks, an insertion counts only if both mates have it, and then for the first."""
    alignment, total = r.alignment_of(rows, row, mate), 0
    position = load_i32(rows, alignment + r.CONTIG) << 32 | load_i32(rows, alignment + r.START)
    for index in range(load_i32(rows, alignment + r.OPERATION_COUNT)):
        operation = load_u32(rows, alignment + r.OPERATIONS + 4 * index)
        if operation & 15 == r.INSERTION:
            while other < other_end and blocks[other + 1] < position:
                other += 2
            alone = other == other_end or position <= blocks[other]
            if alone or (mate == 0 and _has_insertion(rows, r.alignment_of(rows, row, 1), operation, position)):
                total += operation >> 4
        position += (operation >> 4) * (r.MOVES_ON_REFERENCE >> (operation & 15) & 1)
    return total


@helper
def _fragment_length(rows: Bytes, row: int, blocks: Longs) -> int:
    """The distinct bases under both mates, with soft clips laid along the reference, and the inserted ones."""
    length = first_end = end = _zero()
    for mate in range(r.mapped_mates(rows, row)):
        alignment = r.alignment_of(rows, row, mate)
        begin, end = end, append_blocks(rows, alignment, blocks, end)
        first_end = end if mate == 0 else first_end
        if end > begin:
            blocks[begin] -= _soft_clip(rows, alignment, 0, 1)
            blocks[end - 1] += _soft_clip(rows, alignment, load_i32(rows, alignment + r.OPERATION_COUNT) - 1, -1)
    for mate in range(r.mapped_mates(rows, row)):
        length += _inserted_bases(rows, row, mate, blocks, _zero() if mate else first_end, first_end if mate else end)
    first, second, reached = 0, first_end, -(1 << 62)
    while first < first_end or second < end:
        if earlier_block(blocks, first, first_end, second, end):
            block, first = first, first + 2
        else:
            block, second = second, second + 2
        length += max(blocks[block + 1] - max(blocks[block], reached), 0)
        reached = max(reached, blocks[block + 1])
    return length


@helper
def _is_measured(feature: int, flag: int, measured: int) -> bool:
    strand = feature & ((1 << STRAND_BITS) - 1)
    on_minus = (flag & r.REVERSE != 0) != (flag & r.READ_2 != 0)
    return strand == _EITHER or measured & (SENSE if on_minus == (strand == _MINUS) else ANTISENSE) != 0


@helper
def _first_item_of_gene(words: Ints, item: int, feature: int) -> int:
    while words[item + c.FEATURE] >> STRAND_BITS != feature >> STRAND_BITS:
        item += 2
    return item


@kernel_in_place
def measure_overlaps(
    rows: Bytes, segments: Segments, geometry: Geometry, blocks: Longs, overlaps: Longs, words: Ints, hashes: Longs
) -> None:
    """Marks the genes whose overlap is too short, and ranks them by it.

    Beside each gene's first item, `overlaps` holds the distinct bases that it shares with the mates, and the last one.
    """
    row = at = _zero()
    for placement in range(len(hashes)):
        items, items_end = at + c.HEAD, at + words[at + c.SIZE] // 4
        for item in range(items, items_end):
            overlaps[item] = 0
        first_end = end = 0
        for mate in range(r.mapped_mates(rows, row) if items < items_end else 0):
            end = mate_blocks(rows, r.alignment_of(rows, row, mate), geometry, blocks, end)
            first_end = end if mate == 0 else first_end
        first, second = 0, first_end
        while first < first_end or second < end:
            if earlier_block(blocks, first, first_end, second, end):
                flag, block, first = words[at + c.FLAG_MAPQ], first, first + 2
            else:
                flag, block, second = words[at + c.FLAG_MAPQ + 1], second, second + 2
            contig, start, stop = blocks[block] >> 32, blocks[block] & POSITION, blocks[block + 1] & POSITION
            start, stop = on_line(segments.contig_edges, contig, start, stop)
            # Blocks come in the file's order of contigs, which is not the line's.
            to_block = (contig << 32) - segments.contig_edges[2 * contig]
            segment = segment_at(segments, start) if start < stop else 0
            while start < stop:
                piece_stop = min(stop, segments.edges[segment + 1])
                for entry in range(segments.first_feature[segment], segments.first_feature[segment + 1]):
                    if _is_measured(segments.features[entry], flag, geometry.measured):
                        item = _first_item_of_gene(words, items, segments.features[entry])
                        overlaps[item] += max(piece_stop - max(start, overlaps[item + 1] - to_block), 0)
                        overlaps[item + 1] = max(overlaps[item + 1], piece_stop + to_block)
                start = piece_stop
                segment += 1
        needed = 0.0
        if geometry.min_fraction and items < items_end:
            needed = geometry.min_fraction * _fragment_length(rows, row, blocks)
        for item in range(items, items_end, 2):
            overlap = overlaps[_first_item_of_gene(words, items, words[item + c.FEATURE])]
            if overlap < geometry.min_bases or overlap < needed:
                words[item + c.TOUCH] |= c.TOO_SHORT
            if geometry.rank_overlaps:
                for other in range(items, items_end, 2):
                    words[item + c.TOUCH] += (overlaps[other] > overlap) << c.RANK_SHIFT
        hashes[placement] = c.hash_class(words, at, items_end)
        row += load_i32(rows, row + r.SIZE)
        at = items_end
