"""Finds the features that each mate touches, and so the class of each placement."""

import numpy as np

from rnaduck.reads import classes as c
from rnaduck.reads import rows as r
from rnaduck.reads.blocks import POSITION, mate_blocks, total_length
from rnaduck.reads.classes import Geometry
from rnaduck.reads.exon_index import Segments, on_line, segment_at
from rnaduck.reads.interner import Descriptions
from rnaduck.reads.overlaps import measure_overlaps
from rnaduck.reads.rows import Ints, Longs, Rows, Scratch
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32


def locate(placements: Rows, segments: Segments, geometry: Geometry, scratch: Scratch) -> Descriptions:
    hashes = scratch.longs("class hashes", placements.n)
    blocks = scratch.longs("blocks", len(placements.data) // 2)
    size = placements.n * (c.HEAD + 8)
    while True:
        words = scratch.ints("classes", size)
        filled = _locate(placements.data, segments, geometry, blocks, words, hashes)
        if filled >= 0:
            descriptions = Descriptions(words[:filled].view(np.uint8), hashes)
            break
        size *= 2
    if geometry.min_bases > 1 or geometry.min_fraction or geometry.rank_overlaps:
        measure_overlaps(placements.data, segments, geometry, blocks, scratch.longs("overlaps", filled), words, hashes)
    return descriptions


@helper
def _describe_records(rows: Bytes, row: int, geometry: Geometry, words: Ints, at: int) -> None:
    first, second = row + r.HEAD, row + load_i32(rows, row + r.SECOND)
    words[at + c.FLAG_MAPQ] = load_i32(rows, first + r.FLAG) & 0xFFFFFF
    words[at + c.NH] = load_i32(rows, first + r.NH)
    words[at + c.CONTIG] = load_i32(rows, first + r.CONTIG)
    if second == row:
        words[at + c.FLAG_MAPQ + 1], words[at + c.NH + 1] = c.NO_MATE, r.ABSENT
        words[at + c.CONTIG + 1] = load_i32(rows, row + r.MATE_CONTIG)
    else:
        words[at + c.FLAG_MAPQ + 1] = load_i32(rows, second + r.FLAG) & 0xFFFFFF
        words[at + c.NH + 1] = load_i32(rows, second + r.NH)
        words[at + c.CONTIG + 1] = load_i32(rows, second + r.CONTIG)
    words[at + c.FOUND] = load_i32(rows, row + r.FOUND)
    length = abs(load_i32(rows, row + r.TEMPLATE_LENGTH))
    words[at + c.TRAITS] = c.LENGTH_IN_RANGE * (geometry.shortest_fragment <= length <= geometry.longest_fragment)


@kernel_in_place
def _locate(rows: Bytes, segments: Segments, geometry: Geometry, blocks: Longs, words: Ints, hashes: Longs) -> int:
    """Returns the number of words written, or -1 if they do not fit."""
    row = at = 0
    for placement in range(len(hashes)):
        end = at + c.HEAD
        if end > len(words):
            return -1
        _describe_records(rows, row, geometry, words, at)
        for mate in range(r.mapped_mates(rows, row)):
            alignment = r.alignment_of(rows, row, mate)
            if load_i32(rows, alignment + r.OPERATION_COUNT) > 1 and total_length(rows, alignment, 1 << r.INTRON):
                words[at + c.TRAITS] |= c.SPLICED
            for block in range(0, mate_blocks(rows, alignment, geometry, blocks, 0), 2):
                start, stop = blocks[block], blocks[block + 1]
                start, stop = on_line(segments.contig_edges, start >> 32, start & POSITION, stop & POSITION)
                if start >= stop:
                    continue
                first = last = segment_at(segments, start)
                while segments.edges[last + 1] < stop:
                    last += 1
                for entry in range(segments.first_feature[first], segments.first_feature[last + 1]):
                    item = at + c.HEAD
                    while item < end and words[item + c.FEATURE] != segments.features[entry]:
                        item += 2
                    if item == end:
                        end += 2
                        if end > len(words):
                            return -1
                        words[item + c.FEATURE], words[item + c.TOUCH] = segments.features[entry], 0
                    words[item + c.TOUCH] |= 1 << mate
        words[at + c.SIZE] = 4 * (end - at)
        hashes[placement] = c.hash_class(words, at, end)
        row += load_i32(rows, row + r.SIZE)
        at = end
    return at
