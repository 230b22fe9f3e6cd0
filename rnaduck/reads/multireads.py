"""Describes a multi-mapped read by its placements' classes and scores. Reads described alike form a read class."""

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.blocks import total_length
from rnaduck.reads.interner import Descriptions, Interner
from rnaduck.reads.rows import Ints, Longs, Rows, Scratch
from rnaduck.udfs.columns import from_numpy
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, load_i32, load_u8, load_u16, mix

# A description is its size, then for each placement its class and how far it falls behind the read's best placement
# in three scores. Which of them counts is for `sql/rules/scoring.sql` to say.
_SCORES = ("first_score_gap", "summed_score_gap", "edit_gap")
_ITEM = 1 + len(_SCORES)
_LARGEST_SCORE = 2**29


def describe_multireads(placements: Rows, class_ids: Ints, scratch: Scratch) -> Descriptions:
    words, hashes = scratch.ints("reads", placements.n * (1 + _ITEM)), scratch.longs("read hashes", placements.n)
    count, filled = _describe(placements.data, class_ids, words, hashes)
    return Descriptions(words[:filled].view(np.uint8), hashes[:count])


def read_class_table(read_classes: Interner, first_id: int) -> pa.Table:
    _, items, owners = read_classes.unpack(1, _ITEM)
    columns = [from_numpy(owners + first_id), from_numpy(read_classes.counts[owners]), *map(from_numpy, items)]
    return pa.Table.from_arrays(columns, ["read_class_id", "fragments", "class_id", *_SCORES])


@helper
def _write_scores(rows: Bytes, row: int, words: Ints, item: int) -> None:
    """AS of the first mate; AS of both; and minus twice NM, with a clipped base counting half an edit."""
    summed = edits = 0
    has_scores = has_edits = True
    for mate in range(r.mapped_mates(rows, row)):
        alignment = r.alignment_of(rows, row, mate)
        has_scores &= load_i32(rows, alignment + r.SCORE) != r.ABSENT
        has_edits &= load_i32(rows, alignment + r.EDITS) != r.ABSENT
        summed += load_i32(rows, alignment + r.SCORE)
        clipped = total_length(rows, alignment, 1 << r.SOFT_CLIP | 1 << r.HARD_CLIP)
        edits -= 2 * load_i32(rows, alignment + r.EDITS) + clipped
    words[item + 1] = _bounded(load_i32(rows, row + r.HEAD + r.SCORE)) if has_scores else r.ABSENT
    words[item + 2] = _bounded(summed) if has_scores else r.ABSENT
    words[item + 3] = _bounded(edits) if has_edits else r.ABSENT


@helper
def _bounded(score: int) -> int:
    return max(min(score, _LARGEST_SCORE), -_LARGEST_SCORE)


@helper
def _finish(words: Ints, at: int, end: int) -> int:
    """Turns scores into gaps, which are all 0 if a placement has no score. The hash ignores the placements' order."""
    words[at] = 4 * (end - at)
    for score in range(at + 2, at + 1 + _ITEM):
        best = worst = words[score]
        for word in range(score, end, _ITEM):
            best, worst = max(best, words[word]), min(worst, words[word])
        for word in range(score, end, _ITEM):
            words[word] = 0 if worst == r.ABSENT else best - words[word]
    total = 0
    for item in range(at + 1, end, _ITEM):
        state = mix(r.HASH_SEED, np.int64(words[item]) << 32 | words[item + 1])
        total += mix(state, np.int64(words[item + 2]) << 32 | words[item + 3])
    return total


@kernel_in_place
def _describe(rows: Bytes, class_ids: Ints, words: Ints, hashes: Longs) -> tuple[int, int]:
    row = at = end = count = 0
    for placement in range(len(class_ids)):
        is_multimapped = r.highest_nh(rows, row) > 1 or load_i32(rows, row + r.FOUND) > 1
        if is_multimapped and not load_u16(rows, row + r.HEAD + r.FLAG) & (r.SUPPLEMENTARY | r.UNMAPPED):
            end = max(end, at + 1)
            words[end] = class_ids[placement]
            _write_scores(rows, row, words, end)
            end += _ITEM
        row += load_i32(rows, row + r.SIZE)
        if end > at and (row == len(rows) or not load_u8(rows, row + r.HEAD + r.MARKS) & r.SAME_READ):
            hashes[count] = _finish(words, at, end)
            count += 1
            at = end
    return count, end
