"""exp and log without calls or branches, so that loops over them vectorise. They are good to a few last bits."""

import math
from typing import Any

from numba import types
from numba.extending import intrinsic

from ..jit import helper

_LOG_2 = math.log(2)
_LOG_2_HEAD, _LOG_2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # whole multiples of the head are exact
_MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2.0**52  # a sum with it keeps the nearest whole number in its last bits
_ROUNDER_BITS = 0x4338000000000000
_HALF_A_POWER = 1 << 51


@intrinsic  # type: ignore[untyped-decorator]
def _reinterpret(_context: Any, value: Any) -> Any:
    """A float's bits as an integer, or the reverse."""
    result = types.int64 if value == types.float64 else types.float64

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value), generate


@helper
def exp(x: float) -> float:
    """For x between -700 and 700: a power of two, times a Pade approximant of the rest."""
    rounded = x * (1 / _LOG_2) + _ROUNDER
    power = rounded - _ROUNDER
    rest = x - power * _LOG_2_HEAD - power * _LOG_2_TAIL
    square = rest * rest
    even = 665280.0 + square * (75600.0 + square * (840.0 + square))
    odd = rest * (332640.0 + square * (10080.0 + square * 42.0))
    scaled: float = _reinterpret(_reinterpret((even + odd) / (even - odd)) + (_reinterpret(rounded) << _MANTISSA_BITS))
    return scaled


@helper
def log_ratio(top: float, bottom: float, difference: float) -> float:
    """log(top / bottom) of positive numbers. Given their `difference` exactly, it keeps its digits near a ratio of 1.

    A power of two brings the two close, and the rest is the series of 2 atanh((top - bottom) / (top + bottom)).
    """
    power = (_reinterpret(top) - _reinterpret(bottom) + _HALF_A_POWER) >> _MANTISSA_BITS
    near = _reinterpret(_reinterpret(bottom) + (power << _MANTISSA_BITS))
    s = (difference if power == 0 else top - near) / (top + near)
    s2 = s * s
    s4 = s2 * s2
    low = (2.0 + s2 * (2 / 3)) + s4 * (2 / 5 + s2 * (2 / 7))
    high = (2 / 9 + s2 * (2 / 11)) + s4 * ((2 / 13 + s2 * (2 / 15)) + s4 * (2 / 17 + s2 * (2 / 19)))
    result: float = (_reinterpret(power + _ROUNDER_BITS) - _ROUNDER) * _LOG_2 + s * (low + s4 * s4 * high)
    return result
