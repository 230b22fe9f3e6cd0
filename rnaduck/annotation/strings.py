"""A pool that numbers each distinct string, so that the rest of the reader works on integers. 0 is "", or missing."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.annotation.search import PADDING, copy, equal, word
from rnaduck.udfs.jit import helper, kernel
from rnaduck.udfs.memory import Bytes

Codes = NDArray[np.int32]
Longs = NDArray[np.int64]

# String n is characters[bounds[n]:bounds[n + 1]]. The last element of `bounds` is the number of strings.
# A slot of the hash table holds 31 bits of a string's hash above 32 bits of its code.
_MIXER = 0x2545F4914F6CDD1D
_LOW_HALF = 0xFFFFFFFF


@helper
def spells(characters: Bytes, bounds: Longs, code: int, text: Bytes, start: int, stop: int) -> bool:
    first = bounds[code]
    return bounds[code + 1] - first == stop - start and equal(text, start, characters, first, stop - start)


@helper
def intern(characters: Bytes, bounds: Longs, slots: Longs, text: Bytes, start: int, stop: int) -> int:
    """The code of text[start:stop], which is added if it is new. The caller has checked `has_room`."""
    if start >= stop:
        return 0
    digest, at = stop - start, start
    while at < stop:
        digest = (digest ^ (digest >> 29) ^ word(text, at, stop - at)) * _MIXER
        at += 8
    digest = (((digest ^ (digest >> 32)) * _MIXER) >> 33) & 0x7FFFFFFF
    slot = digest & (len(slots) - 1)
    while slots[slot]:
        code: int = slots[slot] & _LOW_HALF
        if slots[slot] >> 32 == digest and spells(characters, bounds, code, text, start, stop):
            return code
        slot = (slot + 1) & (len(slots) - 1)
    code = bounds[-1]
    bounds[code + 1] = copy(text, start, stop - start, characters, bounds[code])
    bounds[-1] = code + 1
    slots[slot] = digest << 32 | code
    return code


@helper
def has_room(characters: Bytes, bounds: Longs, size: int) -> bool:
    """Whether `size` more characters fit, even if each is a string of its own."""
    count = bounds[-1]
    return bool(count + size + 2 < len(bounds) and bounds[count] + size + PADDING <= len(characters))


@kernel
def _add(characters: Bytes, bounds: Longs, slots: Longs, text: Bytes, start: int, stop: int) -> int:
    return intern(characters, bounds, slots, text, start, stop)


@kernel
def _rehash(old: Longs, new: Longs) -> None:
    for index in range(len(old)):
        if old[index]:
            slot = (old[index] >> 32) & (len(new) - 1)
            while new[slot]:
                slot = (slot + 1) & (len(new) - 1)
            new[slot] = old[index]


@kernel
def _gather(characters: Bytes, bounds: Longs, codes: Codes, target: Bytes, offsets: Longs) -> None:
    for index in range(len(codes)):
        copy(characters, bounds[codes[index]], offsets[index + 1] - offsets[index], target, offsets[index])


class StringPool:
    def __init__(self) -> None:
        self.characters = np.zeros(PADDING, np.uint8)
        self.bounds = np.array([0, 0, 1], np.int64)
        self.slots = np.zeros(2, np.int64)

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __getitem__(self, code: int) -> str:
        return self.characters[self.bounds[code] : self.bounds[code + 1]].tobytes().decode(errors="backslashreplace")

    def reserve(self, size: int) -> None:
        """Make `has_room(size)` true."""
        count, used = len(self), int(self.bounds[len(self)])
        if used + size + PADDING > len(self.characters):
            characters = np.zeros(2 * (used + size + PADDING), np.uint8)
            characters[:used] = self.characters[:used]
            self.characters = characters
        if count + size + 2 >= len(self.bounds):
            capacity = 1 << (count + size + 2).bit_length()
            bounds, slots = np.zeros(capacity, np.int64), np.zeros(2 * capacity, np.int64)
            bounds[: count + 1], bounds[-1] = self.bounds[: count + 1], count
            _rehash(self.slots, slots)
            self.bounds, self.slots = bounds, slots

    def add(self, strings: Iterable[str]) -> list[int]:
        codes = []
        for string in strings:
            encoded = string.encode(errors="surrogateescape")
            self.reserve(len(encoded))
            text = np.frombuffer(bytearray(encoded + bytes(PADDING)), np.uint8)
            codes.append(_add(self.characters, self.bounds, self.slots, text, 0, len(encoded)))
        return codes

    def _as_utf8(self, codes: Codes) -> Codes:
        """The codes, with those of strings that are not UTF-8 changed for a spelling such as `caf\\xe9`."""
        count = len(self)
        characters = self.characters[: self.bounds[count]]
        if characters.max(initial=0) < 0x80:
            return codes
        accented = np.searchsorted(self.bounds[:count], np.flatnonzero(characters >= 0x80), "right") - 1
        accented = np.unique(accented)
        respelled = np.arange(count, dtype=np.int32)
        respelled[accented] = self.add([self[code] for code in accented])
        return respelled[codes]

    def array(self, codes: Codes) -> pa.Array:
        """The strings as an Arrow array, with NULL for 0."""
        codes = self._as_utf8(np.ascontiguousarray(codes, np.int32))
        offsets = np.zeros(len(codes) + 1, np.int64)
        np.cumsum(self.bounds[1:][codes] - self.bounds[codes], out=offsets[1:])
        text = np.zeros(offsets[-1] + PADDING, np.uint8)
        _gather(self.characters, self.bounds, codes, text, offsets)
        buffers = (np.packbits(codes != 0, bitorder="little"), offsets, text)
        return pa.Array.from_buffers(pa.large_string(), len(codes), [pa.py_buffer(buffer) for buffer in buffers])
