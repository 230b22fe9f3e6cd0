"""Finds the features that each mate touches, and describes a placement by all that a rule can ask about it.

Placements with the same description form a placement class.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.columns import from_numpy, table_from_numpy
from rnaduck.reads import rows as r
from rnaduck.reads.blocks import POSITION, append_blocks, earlier_block, total_length
from rnaduck.reads.exon_index import STRAND_BITS, STRANDS, Segments, on_line, segment_at
from rnaduck.reads.interner import Descriptions, Interner
from rnaduck.reads.rows import Ints, Longs, Rows, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, load_u16, load_u32, mix

# The words of a description: a head, then two for each feature touched.
_SIZE, _FLAG_MAPQ, _NH, _CONTIG, _FOUND, _TRAITS, _HEAD = 0, 1, 3, 5, 7, 8, 9
_FEATURE, _TOUCH = 0, 1
_NO_MATE = -1
# Traits.
_SPLICED, _LENGTH_IN_RANGE = 1, 2
# A touch has a bit for each mate, then this one, then the number of genes with a longer overlap.
_TOO_SHORT, _RANK_SHIFT = 4, 3
_MINUS, _EITHER = STRANDS.index("-"), STRANDS.index(".")

SENSE, ANTISENSE = 1, 2


class Geometry(NamedTuple):
    """The settings of those rules that need lengths, which a class does not keep."""

    read_end: int = 0  # 5 or 3 reduces each mate to the base at that end
    min_bases: int = 1  # below 1, a gap is allowed between read and exon
    min_fraction: float = 0.0
    rank_overlaps: bool = False
    measured: int = SENSE | ANTISENSE  # the orientations of mate to exon whose bases make up an overlap
    shortest_fragment: int = 0
    longest_fragment: int = 2**31


def locate(placements: Rows, segments: Segments, geometry: Geometry, scratch: Scratch) -> Descriptions:
    hashes = scratch.longs("class hashes", placements.n)
    blocks = scratch.longs("blocks", len(placements.data) // 2)
    size = placements.n * (_HEAD + 8)
    while True:
        words = scratch.ints("classes", size)
        filled = _locate(placements.data, segments, geometry, blocks, words, hashes)
        if filled >= 0:
            descriptions = Descriptions(words[:filled].view(np.uint8), hashes)
            break
        size *= 2
    if geometry.min_bases > 1 or geometry.min_fraction or geometry.rank_overlaps:
        _measure(placements.data, segments, geometry, blocks, scratch.longs("overlaps", filled), words, hashes)
    return descriptions


def class_tables(classes: Interner) -> dict[str, pa.Table]:
    """The tables `placement_classes` and `touches`."""
    head, items, owners = classes.unpack(_HEAD, 2)
    columns = {"class_id": from_numpy(np.arange(classes.distinct)), "placements": from_numpy(classes.counts)}
    for mate in (0, 1):
        flag_mapq, nh, contig = head[_FLAG_MAPQ + mate], head[_NH + mate], head[_CONTIG + mate]
        columns[f"flag{mate + 1}"] = from_numpy(flag_mapq & 0xFFFF, valid=flag_mapq != _NO_MATE)
        columns[f"mapq{mate + 1}"] = from_numpy(flag_mapq >> 16, valid=flag_mapq != _NO_MATE)
        columns[f"nh{mate + 1}"] = from_numpy(nh, valid=nh != r.ABSENT)
        columns[f"contig{mate + 1}"] = from_numpy(contig, valid=contig >= 0)
    columns["found"] = from_numpy(head[_FOUND], valid=head[_FOUND] > 0)
    columns["spliced"] = from_numpy(head[_TRAITS] & _SPLICED != 0)
    columns["length_in_range"] = from_numpy(head[_TRAITS] & _LENGTH_IN_RANGE != 0)
    feature, touch = items[_FEATURE], items[_TOUCH]
    touches = table_from_numpy(
        class_id=owners,
        gene_key=feature >> STRAND_BITS,
        exon_strand=np.array([1, -1, 0], np.int8)[feature % (1 << STRAND_BITS)],
        by_mate1=touch & 1 != 0,
        by_mate2=touch & 2 != 0,
        long_enough=touch & _TOO_SHORT == 0,
        longer_overlaps=touch >> _RANK_SHIFT,
    )
    return {"placement_classes": pa.Table.from_arrays(list(columns.values()), list(columns)), "touches": touches}


@helper
def _mate_blocks(rows: Bytes, alignment: int, read_end: int, blocks: Longs, filled: int) -> int:
    end = append_blocks(rows, alignment, blocks, filled)
    if read_end == 0 or end == filled:
        return end
    leftmost = (read_end == 5) != (load_u16(rows, alignment + r.FLAG) & r.REVERSE != 0)
    base = blocks[filled] if leftmost else blocks[end - 1] - 1
    blocks[filled], blocks[filled + 1] = base, base + 1
    return filled + 2


@helper
def _hash(words: Ints, at: int, end: int) -> int:
    """The features are summed, so their order does not matter."""
    state = r.HASH_SEED
    for word in range(at + 1, at + _HEAD, 2):
        state = mix(state, np.int64(words[word]) << 32 ^ words[word + 1])
    for item in range(at + _HEAD, end, 2):
        state += mix(mix(r.HASH_SEED, np.int64(words[item]) << 32 | words[item + 1]), r.HASH_SEED)
    return state


@helper
def _describe_records(rows: Bytes, row: int, geometry: Geometry, words: Ints, at: int) -> None:
    first, second = row + r.HEAD, row + load_i32(rows, row + r.SECOND)
    words[at + _FLAG_MAPQ] = load_i32(rows, first + r.FLAG) & 0xFFFFFF
    words[at + _NH] = load_i32(rows, first + r.NH)
    words[at + _CONTIG] = load_i32(rows, first + r.CONTIG)
    if second == row:
        words[at + _FLAG_MAPQ + 1], words[at + _NH + 1] = _NO_MATE, r.ABSENT
        words[at + _CONTIG + 1] = load_i32(rows, row + r.MATE_CONTIG)
    else:
        words[at + _FLAG_MAPQ + 1] = load_i32(rows, second + r.FLAG) & 0xFFFFFF
        words[at + _NH + 1] = load_i32(rows, second + r.NH)
        words[at + _CONTIG + 1] = load_i32(rows, second + r.CONTIG)
    words[at + _FOUND] = load_i32(rows, row + r.FOUND)
    length = abs(load_i32(rows, row + r.TEMPLATE_LENGTH))
    words[at + _TRAITS] = _LENGTH_IN_RANGE * (geometry.shortest_fragment <= length <= geometry.longest_fragment)


@kernel_in_place
def _locate(rows: Bytes, segments: Segments, geometry: Geometry, blocks: Longs, words: Ints, hashes: Longs) -> int:
    """Returns the number of words written, or -1 if they do not fit."""
    reach = max(1 - geometry.min_bases, 0)
    row = at = 0
    for placement in range(len(hashes)):
        end = at + _HEAD
        if end > len(words):
            return -1
        _describe_records(rows, row, geometry, words, at)
        for mate in range(r.mapped_mates(rows, row)):
            alignment = r.alignment_of(rows, row, mate)
            if load_i32(rows, alignment + r.OPERATION_COUNT) > 1 and total_length(rows, alignment, 1 << r.INTRON):
                words[at + _TRAITS] |= _SPLICED
            for block in range(0, _mate_blocks(rows, alignment, geometry.read_end, blocks, 0), 2):
                start, stop = blocks[block], blocks[block + 1]
                start, stop = on_line(segments, start >> 32, (start & POSITION) - reach, (stop & POSITION) + reach)
                if start >= stop:
                    continue
                first = last = segment_at(segments, start)
                while segments.edges[last + 1] < stop:
                    last += 1
                for entry in range(segments.first_feature[first], segments.first_feature[last + 1]):
                    item = at + _HEAD
                    while item < end and words[item + _FEATURE] != segments.features[entry]:
                        item += 2
                    if item == end:
                        end += 2
                        if end > len(words):
                            return -1
                        words[item + _FEATURE], words[item + _TOUCH] = segments.features[entry], 0
                    words[item + _TOUCH] |= 1 << mate
        words[at + _SIZE] = 4 * (end - at)
        hashes[placement] = _hash(words, at, end)
        row += load_i32(rows, row + r.SIZE)
        at = end
    return at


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
def _fragment_length(rows: Bytes, row: int, blocks: Longs) -> int:
    """The distinct bases under both mates, with soft clips laid along the reference, and the inserted ones."""
    length = first_end = end = 0
    for mate in range(r.mapped_mates(rows, row)):
        alignment = r.alignment_of(rows, row, mate)
        first_end, end = end, append_blocks(rows, alignment, blocks, end)
        if end > first_end:
            blocks[first_end] -= _soft_clip(rows, alignment, 0, 1)
            blocks[end - 1] += _soft_clip(rows, alignment, load_i32(rows, alignment + r.OPERATION_COUNT) - 1, -1)
        length += total_length(rows, alignment, 1 << r.INSERTION)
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
    while words[item + _FEATURE] >> STRAND_BITS != feature >> STRAND_BITS:
        item += 2
    return item


@kernel_in_place
def _measure(
    rows: Bytes, segments: Segments, geometry: Geometry, blocks: Longs, overlaps: Longs, words: Ints, hashes: Longs
) -> None:
    """Marks the genes whose overlap is too short, and ranks them by it.

    Beside each gene's first item, `overlaps` holds the distinct bases that it shares with the mates, and the last one.
    """
    row = at = 0
    for placement in range(len(hashes)):
        items, items_end = at + _HEAD, at + words[at + _SIZE] // 4
        for item in range(items, items_end):
            overlaps[item] = 0
        first_end = end = 0
        for mate in range(r.mapped_mates(rows, row)):
            end = _mate_blocks(rows, r.alignment_of(rows, row, mate), geometry.read_end, blocks, end)
            first_end = end if mate == 0 else first_end
        first, second = 0, first_end
        while items < items_end and (first < first_end or second < end):
            if earlier_block(blocks, first, first_end, second, end):
                flag, block, first = words[at + _FLAG_MAPQ], first, first + 2
            else:
                flag, block, second = words[at + _FLAG_MAPQ + 1], second, second + 2
            contig = blocks[block] >> 32
            start, stop = on_line(segments, contig, blocks[block] & POSITION, blocks[block + 1] & POSITION)
            to_block = blocks[block] - start  # Blocks come in the file's order of contigs, which is not the line's.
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
        needed = geometry.min_fraction * _fragment_length(rows, row, blocks) if geometry.min_fraction else 0.0
        for item in range(items, items_end, 2):
            overlap = overlaps[_first_item_of_gene(words, items, words[item + _FEATURE])]
            if overlap < geometry.min_bases or overlap < needed:
                words[item + _TOUCH] |= _TOO_SHORT
            if geometry.rank_overlaps:
                for other in range(items, items_end, 2):
                    words[item + _TOUCH] += (overlaps[other] > overlap) << _RANK_SHIFT
        hashes[placement] = _hash(words, at, items_end)
        row += load_i32(rows, row + r.SIZE)
        at = items_end
