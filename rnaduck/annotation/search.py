"""Searching, comparing and copying bytes many at a time, for kernels. Buffers need PADDING spare bytes at the end."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rnaduck.udfs.jit import helper
from rnaduck.udfs.memory import Bytes, load_i64, store_64

LANES = PADDING = 64


@intrinsic  # type: ignore[untyped-decorator]
def matches(_: Any, buffer: Any, offset: Any, one: Any, other: Any) -> Any:
    """A bit for each of the LANES bytes from `offset` on, set where it is either of the two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        start = arguments[1]
        if context.enable_boundscheck:
            for byte in (start, builder.add(start, start.type(LANES - 1))):
                cgutils.do_boundscheck(context, builder, byte, array.nitems)
        vector, lane = ir.VectorType(ir.IntType(8), LANES), ir.IntType(32)
        window = builder.load(builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer()), align=1)
        hits = []
        for byte in arguments[2:]:
            single = builder.insert_element(vector(None), builder.trunc(byte, vector.element), lane(0))
            repeated = builder.shuffle_vector(single, single, ir.VectorType(lane, LANES)(None))
            hits.append(builder.icmp_unsigned("==", window, repeated))
        return builder.bitcast(builder.or_(*hits), ir.IntType(LANES))

    return types.int64(buffer, types.int64, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@helper
def find(text: Bytes, start: int, stop: int, one: int, other: int) -> int:
    """The first position in start..stop that holds either byte, or else `stop`."""
    while start < stop:
        mask = matches(text, start, one, other)
        if mask:
            start += lowest_bit(mask)
            break
        start += LANES
    return start if start < stop else stop


@helper
def word(text: Bytes, start: int, length: int) -> int:
    """Up to eight bytes as one number."""
    value = load_i64(text, start)
    return value if length >= 8 else value & ((1 << (8 * length)) - 1)


@helper
def equal(text: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    while length > 8:
        if load_i64(text, start) != load_i64(other, other_start):
            return False
        start, other_start, length = start + 8, other_start + 8, length - 8
    return word(text, start, length) == word(other, other_start, length)


@helper
def copy(text: Bytes, start: int, length: int, target: Bytes, at: int) -> int:
    """Copy bytes, spoiling up to seven beyond them, and return where they end in `target`."""
    done = 0
    while done < length:
        store_64(target, at + done, load_i64(text, start + done))
        done += 8
    return at + length
