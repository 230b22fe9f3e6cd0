"""A library's stored placements, as fragments on the genome's axis."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from threading import Event

from rnaduck.reads import rows as r
from rnaduck.reads.rows import Ints, Scratch
from rnaduck.reads.stored import stretches, unpack
from rnaduck.recounting import stored_pages
from rnaduck.spurious.inputs import Axis, Library, Source
from rnaduck.udfs.columns import to_numpy
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, load_u8, load_u16, load_u32
from rnaduck.udfs.spurious import loci as k
from rnaduck.udfs.spurious.loci import Fragments, Longs

_BATCH = 100_000
_SENSES = {"none": 0, "forward": 1, "reverse": -1}
_SCORES = ("edits", "first_score", "summed_score")
_PAIR_SCORE = _SCORES.index("first_score")
_CLIPS = 1 << r.SOFT_CLIP | 1 << r.HARD_CLIP
# In half mismatches. A clip hides about one mismatch in three bases, and no more than a few are told apart.
_LONE_MATE, _LONGEST_CLIP = 6, 4


def read_fragments(
    source: Source, library: Library, axis: Axis, stop: Event | None, *, fewest_placements: int = 1
) -> Iterator[Fragments]:
    """Each batch reuses the memory of the last."""
    scratch, contigs = Scratch(), axis.ranges(library.chroms)
    rules = _SENSES[library.strand], _SCORES.index(library.score), library.mismatch_cost, fewest_placements
    with contextlib.closing(source.cursor()) as cursor:
        for stretch in stretches(stored_pages(cursor, library.key), _BATCH):
            if stop and stop.is_set():
                raise CancelledError("The query was cancelled.")
            rows = unpack(stretch, scratch)
            room = Fragments(
                scratch.longs("read ids", rows.n),
                scratch.longs("first placements", rows.n + 1),
                scratch.longs("fragment placements", 5 * (rows.n + 1)).reshape(-1, 5),
                scratch.longs("blocks", (len(rows.data) - rows.n * (r.HEAD + r.OPERATIONS)) // 4 * 4).reshape(-1, 4),
            )
            read_ids = to_numpy(stretch.stored.placements["read_id"])[stretch.first : stretch.stop]
            reads, placements, blocks = _flatten(rows.data, read_ids, contigs, *rules, room)
            yield Fragments(
                room.read_ids[:reads],
                room.first_placement[: reads + 1],
                room.placements[: placements + 1],
                room.blocks[:blocks],
            )


@kernel_in_place
def _flatten(
    rows: Bytes, read_ids: Ints, contigs: Longs, sense: int, scoring: int, cost: int, fewest: int, out: Fragments
) -> tuple[int, int, int]:
    """Returns the numbers of fragments, placements and blocks. `fewest` is 1 or 2."""
    reads = placements = blocks = next_row = 0
    for index in range(len(read_ids)):
        row, next_row = next_row, next_row + load_i32(rows, next_row + r.SIZE)
        flag = load_u16(rows, row + r.HEAD + r.FLAG)
        has_others = load_u8(rows, row + r.HEAD + r.MARKS) & r.SAME_READ or (
            index + 1 < len(read_ids) and read_ids[index + 1] == read_ids[index]
        )
        if flag & r.SUPPLEMENTARY or (fewest > 1 and not has_others):
            continue
        first_block, mates = blocks, r.mapped_mates(rows, row)
        bases = sequenced = spliced = by_edits = by_score = 0
        has_edits = has_score = True
        for mate in range(mates):
            at = r.alignment_of(rows, row, mate)
            contig, own_flag, mate_first = load_i32(rows, at + r.CONTIG), load_u16(rows, at + r.FLAG), blocks
            position, offset = contigs[contig, 0] + load_i32(rows, at + r.START), 0
            for operation in range(load_i32(rows, at + r.OPERATION_COUNT)):
                word = load_u32(rows, at + r.OPERATIONS + 4 * operation)
                kind, length = word & 15, word >> 4
                stop = min(position + length, contigs[contig, 1])
                if r.ALIGNS_BASES >> kind & 1 and position < stop:
                    out.blocks[blocks, k.START], out.blocks[blocks, k.STOP] = position, stop
                    out.blocks[blocks, k.OFFSET] = offset
                    blocks, bases = blocks + 1, bases + stop - position
                by_edits += (_CLIPS >> kind & 1) * min(length // 2 + 1, _LONGEST_CLIP)
                spliced |= kind == r.INTRON
                position += length * (r.MOVES_ON_REFERENCE >> kind & 1)
                offset += length * ((r.MOVES_ON_READ | _CLIPS) >> kind & 1)
            for block in range(mate_first, blocks):
                out.blocks[block, k.STEP] = -1 if own_flag & r.REVERSE else 1
                if own_flag & r.REVERSE:
                    out.blocks[block, k.OFFSET] = offset - 1 - out.blocks[block, k.OFFSET]
                out.blocks[block, k.OFFSET] += k.SECOND_MATE if own_flag & r.READ_2 else 0
            edits, score = load_i32(rows, at + r.EDITS), load_i32(rows, at + r.SCORE)
            has_edits, has_score = has_edits and edits != r.ABSENT, has_score and score != r.ABSENT
            by_edits, sequenced = by_edits + 2 * edits, sequenced + offset
            # STAR gives the pair a point for each base, less about 2 for its length. The others only take away.
            by_score = sequenced - 2 - score if scoring == _PAIR_SCORE else by_score - score
        if not bases:
            continue
        if not reads or out.read_ids[reads - 1] != read_ids[index]:
            out.read_ids[reads], out.first_placement[reads] = read_ids[index], placements
            reads += 1
        penalty = by_edits if has_edits else 2 * by_score // cost if has_score and scoring else 0
        out.placements[placements, k.PENALTY] = penalty + _LONE_MATE * (flag & r.PAIRED and mates == 1)
        is_turned = (flag & r.REVERSE != 0) != (flag & r.READ_2 != 0)
        out.placements[placements, k.SENSE] = -sense if is_turned else sense
        out.placements[placements, k.FIRST_BLOCK] = first_block
        out.placements[placements, k.BASES], out.placements[placements, k.SPLICED] = bases, spliced
        placements += 1
    out.first_placement[reads], out.placements[placements, k.FIRST_BLOCK] = placements, blocks
    return reads, placements, blocks
