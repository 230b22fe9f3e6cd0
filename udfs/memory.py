"""What kernels need and numba lacks: little-endian integers at any byte of a buffer, copies, prefetches, hashes."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


def _address(context: Any, builder: Any, signature: Any, arguments: Any, bits: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for byte in (offset, builder.add(offset, offset.type(bits // 8 - 1))):
            cgutils.do_boundscheck(context, builder, byte, array.nitems)
    return builder.bitcast(builder.gep(array.data, [offset]), ir.IntType(bits).as_pointer())


def _loader(stored: Any) -> Callable[[Bytes, int], int]:
    @intrinsic  # type: ignore[untyped-decorator]
    def load(_: Any, buffer: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = builder.load(_address(context, builder, signature, arguments, stored.bitwidth), align=1)
            return context.cast(builder, value, stored, types.int64)

        return types.int64(buffer, offset), generate

    return cast(Callable[[Bytes, int], int], load)


def _storer(stored: Any) -> Callable[[Bytes, int, int], None]:
    @intrinsic  # type: ignore[untyped-decorator]
    def store(_: Any, buffer: Any, offset: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            narrowed = context.cast(builder, arguments[2], signature.args[2], stored)
            builder.store(narrowed, _address(context, builder, signature, arguments, stored.bitwidth), align=1)
            return context.get_dummy_value()

        return types.void(buffer, offset, value), generate

    return cast(Callable[[Bytes, int, int], None], store)


@intrinsic  # type: ignore[untyped-decorator]
def _copy_bytes(_: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        length = context.cast(builder, arguments[4], size, types.intp)
        addresses = []
        for first in (0, 2):
            array = context.make_array(signature.args[first])(context, builder, arguments[first])
            offset = context.cast(builder, arguments[first + 1], signature.args[first + 1], types.intp)
            if context.enable_boundscheck:
                for edge in (offset, length, builder.add(offset, length)):
                    cgutils.do_boundscheck(context, builder, edge, builder.add(array.nitems, edge.type(1)))
            addresses.append(builder.gep(array.data, [offset]))
        cgutils.raw_memcpy(builder, addresses[0], addresses[1], length, 1)
        return context.get_dummy_value()

    return types.void(target, to, source, start, size), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        word = ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def _mix(_: Any, state: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = ir.IntType(64), ir.IntType(128)
        product = builder.mul(builder.zext(builder.xor(*arguments), wide), wide(0x9E3779B97F4A7C15))
        return builder.xor(builder.trunc(product, narrow), builder.trunc(builder.lshr(product, wide(64)), narrow))

    return types.int64(types.int64, types.int64), generate


# copy_bytes(target, to, source, start, size): the two ranges must not overlap.
copy_bytes = cast(Callable[[Bytes, int, Bytes, int, int], None], _copy_bytes)
# prefetch(array, index) is a hint that reads nothing, so any index is safe.
prefetch = cast(Callable[[NDArray[Any], int], None], _prefetch)
# mix(state, word) adds a word to a 64-bit hash: the two halves of a 128-bit product, folded together.
mix = cast(Callable[[int, int], int], _mix)

# Each load gives an int64, so that kernels never mix signed and unsigned arithmetic. The caller checks the bounds.
load_i8, load_u8 = _loader(types.int8), _loader(types.uint8)
load_i16, load_u16 = _loader(types.int16), _loader(types.uint16)
load_i32, load_u32 = _loader(types.int32), _loader(types.uint32)
load_i64 = _loader(types.int64)
store_8, store_16 = _storer(types.int8), _storer(types.int16)
store_32, store_64 = _storer(types.int32), _storer(types.int64)
