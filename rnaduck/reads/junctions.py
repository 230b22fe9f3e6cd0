"""Tallies the introns that placements skip. Which placements count has been settled in SQL."""

from collections.abc import Iterator

import numpy as np

from rnaduck.reads import rows as r
from rnaduck.reads.assigned import NONE, AssignedPages
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.interner import Descriptions, intern_in_sections
from rnaduck.reads.pages import Page, unpack_mate
from rnaduck.reads.rows import Ints, Longs, Scratch
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import table_from_numpy
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, load_u32, mix

# The words that describe an intron.
_SIZE, _CONTIG, _START, _STOP, _WORDS = range(5)
# The interner makes room as if all its rows were new, and a table that stays small stays in the cache.
_INTRONS_AT_ONCE = 1 << 16


def tally_junctions(pages: AssignedPages, space: TempSpace) -> BatchFile:
    """The table (contig, start, stop, count), with the first and last base of each intron, in no order.

    An intron that both mates skip counts once. Where there are millions, an intron may have several rows.
    """
    table = BatchFile(space)
    for introns in intern_in_sections(_introns(pages)):
        words = introns.words.reshape(-1, _WORDS).T
        table.write(
            table_from_numpy(contig=words[_CONTIG], start=words[_START], stop=words[_STOP], count=introns.counts)
        )
    return table


def _introns(pages: AssignedPages) -> Iterator[Descriptions]:
    scratch = Scratch()
    for page, assigned in pages:
        words = scratch.ints("introns", _WORDS * len(page.introns)).reshape(-1, _WORDS)
        hashes = scratch.longs("hashes", len(page.introns))
        found = _describe_introns(page, assigned.contigs, page.room_for_one()[0], words, hashes)
        for first in range(0, found, _INTRONS_AT_ONCE):
            some = slice(first, min(first + _INTRONS_AT_ONCE, found))
            yield Descriptions(words[some].ravel().view(np.uint8), hashes[some])


@kernel_in_place
def _describe_introns(page: Page, contigs: Ints, alignment: Bytes, words: Ints, hashes: Longs) -> int:
    found = 0
    for placement in range(len(page.class_id)):
        intron = page.intron_edges[placement]
        twin = found  # Both mates' introns come from left to right, so one walk finds those that they share.
        for mate in range(2):
            contig = contigs[page.class_id[placement], mate]
            if intron == page.intron_edges[placement + 1] or contig == NONE:
                break
            intron = unpack_mate(page, placement, mate, intron, alignment, 0)
            position, mate_start = load_i32(alignment, r.START), found
            for index in range(load_i32(alignment, r.OPERATION_COUNT)):
                operation = load_u32(alignment, r.OPERATIONS + 4 * index)
                start = position + 1
                position += (operation >> 4) * (r.MOVES_ON_REFERENCE >> (operation & 15) & 1)
                if operation & 15 != r.INTRON or position < start:
                    continue
                key = mix(mix(mix(r.HASH_SEED, start << 32 | position), contig), r.HASH_SEED)
                while twin < mate_start and words[twin, _START] < start:
                    twin += 1
                if twin == mate_start or hashes[twin] != key:
                    words[found, _SIZE], words[found, _CONTIG] = 4 * _WORDS, contig
                    words[found, _START], words[found, _STOP] = start, position
                    hashes[found] = key
                    found += 1
    return found
