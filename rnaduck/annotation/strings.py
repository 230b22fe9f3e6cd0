"""A pool that numbers each distinct string, so that the rest of the reader works on integers. 0 is "", or missing."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.annotation.search import PADDING, copy, equal, word
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, mix

Codes = NDArray[np.int32]
Longs = NDArray[np.int64]

# String n is characters[bounds[n]:bounds[n + 1]]. Two counts end `bounds`.
# A slot of the hash table holds 31 bits of a string's hash above 32 bits of its code.
_COUNT, _HASHED = -1, -2
_LOW_HALF = 0xFFFFFFFF


@helper
def spells(characters: Bytes, bounds: Longs, code: int, text: Bytes, start: int, stop: int) -> bool:
    first = bounds[code]
    return bounds[code + 1] - first == stop - start and equal(text, start, characters, first, stop - start)


@helper
def append(characters: Bytes, bounds: Longs, text: Bytes, start: int, stop: int) -> int:
    """A new code for a string that is only ever written out, never compared."""
    code: int = bounds[_COUNT]
    bounds[code + 1] = copy(text, start, stop - start, characters, bounds[code])
    bounds[_COUNT] = code + 1
    return code


@helper
def intern(characters: Bytes, bounds: Longs, slots: Longs, text: Bytes, start: int, stop: int) -> int:
    """The code of text[start:stop], which is added if it is new. The caller has checked `has_room`."""
    if start >= stop:
        return 0
    digest, at = stop - start, start
    while at < stop:
        digest = mix(digest, word(text, at, stop - at))
        at += 8
    digest = mix(digest, 0) & 0x7FFFFFFF
    slot = digest & (len(slots) - 1)
    while slots[slot]:
        code: int = slots[slot] & _LOW_HALF
        if slots[slot] >> 32 == digest and spells(characters, bounds, code, text, start, stop):
            return code
        slot = (slot + 1) & (len(slots) - 1)
    code = append(characters, bounds, text, start, stop)
    bounds[_HASHED] += 1
    slots[slot] = digest << 32 | code
    return code


@helper
def has_room(characters: Bytes, bounds: Longs, slots: Longs, size: int) -> bool:
    """Whether `size` more characters fit, even if each is a string of its own."""
    count = bounds[_COUNT]
    fits = count + size + 3 <= len(bounds) and bounds[count] + size + PADDING <= len(characters)
    return bool(fits and 2 * (bounds[_HASHED] + size) <= len(slots))


@kernel_in_place
def _add(characters: Bytes, bounds: Longs, slots: Longs, text: Bytes, start: int, stop: int) -> int:
    return intern(characters, bounds, slots, text, start, stop)


@kernel_in_place
def _rehash(old: Longs, new: Longs) -> None:
    for index in range(len(old)):
        if old[index]:
            slot = (old[index] >> 32) & (len(new) - 1)
            while new[slot]:
                slot = (slot + 1) & (len(new) - 1)
            new[slot] = old[index]


@kernel_in_place
def _gather(characters: Bytes, bounds: Longs, codes: Codes, target: Bytes, offsets: Longs) -> None:
    """Fill the offsets, and the text too if `target` has any room."""
    for index in range(len(codes)):
        start, stop = bounds[codes[index]], bounds[codes[index] + 1]
        offsets[index + 1] = offsets[index] + stop - start
        if len(target):
            copy(characters, start, stop - start, target, offsets[index])


class StringPool:
    def __init__(self) -> None:
        self.characters = np.zeros(PADDING, np.uint8)
        self.bounds = np.array([0, 0, 0, 1], np.int64)
        self.slots = np.zeros(2, np.int64)

    def __len__(self) -> int:
        return int(self.bounds[_COUNT])

    def __getitem__(self, code: int) -> str:
        return self.characters[self.bounds[code] : self.bounds[code + 1]].tobytes().decode(errors="backslashreplace")

    def reserve(self, size: int) -> None:
        """Make `has_room(size)` true."""
        count, used = len(self), int(self.bounds[len(self)])
        if used + size + PADDING > len(self.characters):
            characters = np.zeros(2 * (used + size + PADDING), np.uint8)
            characters[:used] = self.characters[:used]
            self.characters = characters
        if count + size + 3 > len(self.bounds):
            bounds = np.zeros(2 * (count + size + 3), np.int64)
            bounds[: count + 1], bounds[_HASHED:] = self.bounds[: count + 1], self.bounds[_HASHED:]
            self.bounds = bounds
        if (wanted := 2 * (int(self.bounds[_HASHED]) + size)) > len(self.slots):
            slots = np.zeros(1 << wanted.bit_length(), np.int64)
            _rehash(self.slots, slots)
            self.slots = slots

    def add(self, strings: Iterable[str]) -> list[int]:
        codes = []
        for string in strings:
            encoded = string.encode(errors="surrogateescape")
            self.reserve(len(encoded))
            text = np.frombuffer(bytearray(encoded + bytes(PADDING)), np.uint8)
            codes.append(_add(self.characters, self.bounds, self.slots, text, 0, len(encoded)))
        return codes

    def _respell(self, codes: Codes, text: Bytes, offsets: Longs) -> Codes:
        """Change the codes of strings that are not UTF-8 for those of a spelling such as `caf\\xe9`."""
        accented = np.unique(codes[np.searchsorted(offsets, np.flatnonzero(text >= 0x80), "right") - 1])
        respelled = np.arange(len(self), dtype=np.int32)
        respelled[accented] = self.add([self[code] for code in accented])
        return respelled[codes]

    def array(self, codes: Codes) -> pa.Array:
        """The strings as an Arrow array, with NULL for 0."""
        codes = np.ascontiguousarray(codes, np.int32)
        text, offsets = self._joined(codes)
        if text[: offsets[-1]].max(initial=0) >= 0x80:
            text, offsets = self._joined(self._respell(codes, text[: offsets[-1]], offsets))
        buffers = (np.packbits(codes != 0, bitorder="little"), offsets, text)
        return pa.Array.from_buffers(pa.large_string(), len(codes), [pa.py_buffer(buffer) for buffer in buffers])

    def dictionary(self, codes: Codes) -> pa.DictionaryArray:
        """The same, for a column in which few strings repeat many times."""
        used = np.zeros(len(self), np.bool_)
        used[codes] = True
        used[0] = False
        keys = np.maximum(np.cumsum(used, dtype=np.int32) - 1, 0)[codes]
        buffers = [pa.py_buffer(np.packbits(codes != 0, bitorder="little")), pa.py_buffer(keys)]
        indices = pa.Array.from_buffers(pa.int32(), len(codes), buffers)
        return pa.DictionaryArray.from_arrays(indices, self.array(np.flatnonzero(used).astype(np.int32)))

    def _joined(self, codes: Codes) -> tuple[Bytes, Longs]:
        offsets = np.zeros(len(codes) + 1, np.int64)
        _gather(self.characters, self.bounds, codes, np.zeros(0, np.uint8), offsets)
        text = np.zeros(offsets[-1] + PADDING, np.uint8)
        _gather(self.characters, self.bounds, codes, text, offsets)
        return text, offsets
