"""From a compact record to its path on the genome, its bases and qualities, and its name."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.simulator.chains import Chains
from rnaduck.simulator.genome import UNKNOWN, Integers
from rnaduck.simulator.qualities import Qualities
from rnaduck.simulator.records import SECOND, Records
from rnaduck.simulator.world import World
from rnaduck.udfs.jit import helper, kernel
from rnaduck.udfs.memory import Bytes

_MATCH, _INSERTION, _DELETION, _SKIP, _SOFT_CLIP = range(5)
_UNALIGNED = 5
_INSTRUMENT = np.frombuffer(b"SIM0417:58:HW7KTBBXX", np.uint8)
_LONGEST_NAME = len(_INSTRUMENT) + 22
# In a kernel, `int` leaves a narrow integer narrow.
_wide = cast(Callable[[Any], int], np.int64)


class Paths(NamedTuple):
    """How some reads lie on the genome."""

    starts: Integers
    ends: Integers
    first_operation: Integers
    operations: NDArray[np.uint32]
    """CIGAR operations, as BAM encodes them."""
    bases: Bytes
    """The genome's base under each base of each read."""


class Names(NamedTuple):
    offsets: NDArray[np.int32]
    text: Bytes

    def to_arrow(self) -> pa.Array:
        return pa.StringArray.from_buffers(len(self.offsets) - 1, pa.py_buffer(self.offsets), pa.py_buffer(self.text))


def trace(world: World, records: Records, *, at_origin: bool = False) -> Paths:
    count, length = len(records), world.settings.read_length
    paths = Paths(
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.zeros(count + 1, np.int64),
        np.empty(count * (2 * length + 12), np.uint32),  # enough for an exon of one base after another
        np.full((count, length), _UNALIGNED, np.uint8),
    )
    _trace(world.chains, world.genome.bases, world.genome.mask, records, at_origin, paths)
    return paths


def sequence(world: World, key: int, records: Records) -> tuple[Bytes, Bytes]:
    """Bases and qualities, one row a record. They depend on the library's key and the read alone."""
    bases = trace(world, records, at_origin=True).bases
    scores = np.empty_like(bases)
    _sequence(world.qualities, key, records, bases, scores)
    return bases, scores


def count_mismatches(bases: Bytes, paths: Paths) -> Integers:
    counts = np.empty(len(bases), np.int64)
    _count_mismatches(bases, paths.bases, counts)
    return counts


def name(key: int, records: Records) -> Names:
    names = Names(np.zeros(len(records) + 1, np.int32), np.empty(len(records) * _LONGEST_NAME, np.uint8))
    _name(key, records["fragment"].astype(np.int64), names)
    return names


@kernel
def _trace(chains: Chains, genome: Bytes, mask: int, records: Records, at_origin: bool, paths: Paths) -> None:
    length, operations, count = paths.bases.shape[1], paths.operations, 0
    for index in range(len(records)):
        record, bases = records[index], paths.bases[index]
        left, right, before = _wide(record["left_clip"]), _wide(record["right_clip"]), _wide(record["indel_at"])
        inserted, deleted = max(_wide(record["indel"]), 0), max(-_wide(record["indel"]), 0)
        after = length - left - right - before - inserted
        if record["flipped"] and not at_origin:
            left, right, before, after = right, left, after, before
        if inserted + deleted == 0:
            before, after = before + after, 0
        block = chains.first_block[record["origin"] if at_origin else record["chain"]]
        position = chains.starts[block] + (record["origin_offset"] if at_origin else record["offset"])
        while before and position >= chains.ends[block]:
            position += chains.starts[block + 1] - chains.ends[block]
            block += 1
        paths.starts[index] = position
        cycle = 0
        steps = (left, before, inserted, deleted, after, right)
        for step in range(len(steps) if before else 0):
            size, operation = steps[step], (_SOFT_CLIP, _MATCH, _INSERTION, _DELETION, _MATCH, _SOFT_CLIP)[step]
            while size:
                run = size
                if operation == _MATCH or operation == _DELETION:  # noqa: SIM109 (`in` is slow to compile)
                    if position == chains.ends[block]:
                        block += 1
                        operations[count] = (chains.starts[block] - position) << 4 | _SKIP
                        position, count = chains.starts[block], count + 1
                    run = min(size, chains.ends[block] - position)
                    for base in range(run if operation == _MATCH else 0):
                        bases[np.uint64(cycle + base)] = genome[np.uint64((position + base) & mask)]
                    position += run
                cycle += 0 if operation == _DELETION else run
                operations[count] = run << 4 | operation
                size, count = size - run, count + 1
        paths.ends[index], paths.first_operation[index + 1] = position, count


@helper
def _random(counter: int) -> int:
    """53 random bits for each counter, by the finaliser of SplitMix64."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return _wide((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))


@kernel
def _sequence(qualities: Qualities, key: int, records: Records, all_bases: Bytes, all_scores: Bytes) -> None:
    length = all_bases.shape[1]
    last = length - 1
    for index in range(len(records)):
        record, bases, scores = records[index], all_bases[index], all_scores[index]
        # Each read has 2^16 counters of its own.
        counter = key + (_wide(record["fragment"]) << 17) + (1 << 16 if record["flag"] & SECOND else 0)
        seen = 0
        for at in range(length):
            seen |= bases[at]
        for at in range(length if seen >= UNKNOWN else 0):
            if bases[at] >= UNKNOWN:
                bases[at] = _random(counter + at) & 3
        counter += length

        choice = _random(counter) % len(qualities.scores)
        hazards, called = qualities.hazards[choice], qualities.scores[choice]
        cycle, reached = 0, 0.0
        while True:
            counter += 2
            reached -= math.log((_random(counter) + 1) * 2.0**-53)
            if reached >= hazards[last]:
                break
            while hazards[cycle] <= reached:
                cycle += 1
            bases[last - cycle if record["backward"] else cycle] ^= 1 + _random(counter + 1) % 3
            reached = hazards[cycle]

        if record["flipped"]:
            for at in range((length + 1) // 2):
                bases[at], bases[last - at] = 3 - bases[last - at], 3 - bases[at]
        if record["backward"] != record["flipped"]:
            for at in range(length):
                scores[at] = called[np.uint64(last - at)]
        else:
            for at in range(length):
                scores[at] = called[at]


@kernel
def _count_mismatches(bases: Bytes, reference: Bytes, counts: Integers) -> None:
    for index in range(len(bases)):
        count = 0
        for at in range(bases.shape[1]):
            count += (reference[index, at] != bases[index, at]) & (reference[index, at] != _UNALIGNED)
        counts[index] = count


@kernel
def _name(key: int, serials: Integers, names: Names) -> None:
    """instrument:run:flowcell:lane:tile:x:y, where lane, tile and y spell the fragment's serial number."""
    text, end = names.text, 0
    for index in range(len(serials)):
        for at in range(len(_INSTRUMENT)):
            text[end + at] = _INSTRUMENT[at]
        end += len(_INSTRUMENT)
        serial = serials[index]
        tile = serial >> 15
        x = 1000 + _random(key - 1 - serial) % 31_000
        for number in (1 + tile // 1128, 1101 + tile % 1128, x, 1000 + (serial & 0x7FFF)):
            text[end] = 58  # a colon
            digits = 1 + (number > 9) + (number > 99) + (number > 999) + (number > 9999)
            for digit in range(digits):
                text[end + digits - digit] = 48 + number % 10
                number //= 10
            end += digits + 1
        names.offsets[index + 1] = end
