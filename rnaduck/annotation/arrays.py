"""Grouping and lookups on columns of codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnaduck.annotation.strings import Codes, Longs


def pair(high: NDArray[Any], low: NDArray[Any]) -> Longs:
    """Two columns of 32-bit numbers, neither negative, as one that sorts by both."""
    packed = high.astype(np.int64)
    packed <<= 32
    packed |= low
    return packed


def number_groups(*columns: NDArray[Any]) -> tuple[Codes, Codes]:
    """Number the distinct values of one or two columns by first mention; also give the index of each first mention."""
    # Annotations come in runs of one gene or transcript, so only the head of each run is sorted.
    is_head = np.zeros(len(columns[0]), np.bool_)
    is_head[0] = True
    for column in columns:
        is_head[1:] |= column[1:] != column[:-1]
    heads = np.flatnonzero(is_head)
    values = pair(columns[0][heads], columns[-1][heads])
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return np.repeat(rank[inverse], np.diff(heads, append=len(is_head))), heads[first[order]].astype(np.int32)


def indices(mask: NDArray[np.bool_]) -> Codes:
    return np.flatnonzero(mask).astype(np.int32)


def coalesce(*columns: Codes) -> Codes:
    values = columns[0]
    for column in columns[1:]:
        values = np.where(values != 0, values, column)
    return values
