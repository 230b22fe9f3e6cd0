"""Loads and stores of little-endian integers at any byte of a buffer, for kernels."""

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


# Each load gives an int64, so that kernels never mix signed and unsigned arithmetic. The caller checks the bounds.
load_i8, load_u8 = _loader(types.int8), _loader(types.uint8)
load_i16, load_u16 = _loader(types.int16), _loader(types.uint16)
load_i32, load_u32 = _loader(types.int32), _loader(types.uint32)
load_i64 = _loader(types.int64)
store_8, store_16 = _storer(types.int8), _storer(types.int16)
store_32, store_64 = _storer(types.int32), _storer(types.int64)
