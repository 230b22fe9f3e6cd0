"""The aligned blocks of a placement: the stretches of reference under its M, = and X operations.

Kernels keep them in a buffer as pairs of start and stop, with the contig in the upper half of both numbers.
"""

from rnaduck.reads import rows as r
from rnaduck.reads.classes import Geometry
from rnaduck.reads.rows import Longs
from rnaduck.udfs.jit import helper
from rnaduck.udfs.memory import Bytes, load_i32, load_u16, load_u32

POSITION = 0xFFFFFFFF


@helper
def append_blocks(rows: Bytes, alignment: int, blocks: Longs, filled: int) -> int:
    """Returns how far `blocks` is then filled. It needs room for two numbers for each operation."""
    position = load_i32(rows, alignment + r.CONTIG) << 32 | load_i32(rows, alignment + r.START)
    for index in range(load_i32(rows, alignment + r.OPERATION_COUNT)):
        operation = load_u32(rows, alignment + r.OPERATIONS + 4 * index)
        kind, length = operation & 15, operation >> 4
        blocks[filled], blocks[filled + 1] = position, position + length
        filled += 2 * (r.ALIGNS_BASES >> kind & (length > 0))
        position += length * (r.MOVES_ON_REFERENCE >> kind & 1)
    return filled


@helper
def mate_blocks(rows: Bytes, alignment: int, geometry: Geometry, blocks: Longs, filled: int) -> int:
    """As `append_blocks`; but the read's two ends reach across any gap allowed, and then it may shrink to one."""
    end = append_blocks(rows, alignment, blocks, filled)
    if end > filled and geometry.min_bases < 1:
        blocks[filled] -= min(1 - geometry.min_bases, blocks[filled] & POSITION)
        blocks[end - 1] += 1 - geometry.min_bases
    if geometry.read_end == 0 or end == filled:
        return end
    leftmost = (geometry.read_end == 5) != (load_u16(rows, alignment + r.FLAG) & r.REVERSE != 0)
    base = blocks[filled] if leftmost else blocks[end - 1] - 1
    blocks[filled], blocks[filled + 1] = base, base + 1
    return filled + 2


@helper
def earlier_block(blocks: Longs, first: int, first_end: int, second: int, second_end: int) -> bool:
    """In walking two mates' blocks from left to right: whether the first mate's is next."""
    return second == second_end or (first < first_end and blocks[first] <= blocks[second])


@helper
def total_length(rows: Bytes, alignment: int, kinds: int) -> int:
    """The summed lengths of the operations in this bit mask."""
    total = 0
    for index in range(load_i32(rows, alignment + r.OPERATION_COUNT)):
        operation = load_u32(rows, alignment + r.OPERATIONS + 4 * index)
        total += (operation >> 4) * (kinds >> (operation & 15) & 1)
    return total
