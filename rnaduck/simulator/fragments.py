"""Library preparation: fragments cut from their sources, and the reads at their ends."""

import numpy as np

from rnaduck.simulator.genome import Floats, Integers, Mask
from rnaduck.simulator.records import FIRST, PAIRED, RECORD, SECOND, Records
from rnaduck.simulator.retention import retention
from rnaduck.simulator.world import Source, World

_CLIPPED_START, _CLIPPED_END = 0.05, 0.04
_WITH_INDEL = 0.01
_FAILED_MATE = 0.004
_INDEL_MARGIN = 10


def draw_reads(
    world: World, chain_shares: Floats, serials: range, random: np.random.Generator, half_points: Floats | None = None
) -> Records:
    """One row for each fragment and one column for each mate, placed where they came from.

    `half_points` says how far each chain is degraded.
    """
    settings, count = world.settings, len(serials)
    chains = np.repeat(np.arange(len(chain_shares)), random.multinomial(count, chain_shares))
    random.shuffle(chains)
    room = world.chains.lengths[chains]
    lengths = random.gamma(16, settings.mean_fragment_length / 16, count).astype(np.int64).clip(20).clip(max=room)
    starts = random.integers(0, room - lengths + 1)
    if half_points is not None:
        _redraw_lost(
            starts, room - lengths + 1, world.chains.reverse[chains], half_points[chains], settings.decay, random
        )
    antisense = random.random(count) < {"forward": 0, "none": 0.5, "reverse": 1}[settings.strand]
    first_backward = world.chains.reverse[chains] ^ antisense

    reads = np.zeros((count, settings.mates), RECORD)
    for mate in range(settings.mates):
        read, backward = reads[:, mate], first_backward ^ bool(mate)
        failed = world.sources[chains] == Source.FOREIGN
        if mate:
            failed |= random.random(count) < _FAILED_MATE
        _draw_edits(read, backward, lengths, settings.read_length, random)
        read["left_clip"][failed], read["right_clip"][failed], read["indel"][failed] = settings.read_length, 0, 0
        read["fragment"], read["backward"] = np.arange(serials.start, serials.stop), backward
        read["chain"] = read["origin"] = chains
        offsets = np.where(backward, starts + lengths - covered(read, settings.read_length), starts)
        read["offset"] = read["origin_offset"] = offsets
        read["flag"] = PAIRED | (SECOND if mate else FIRST) if settings.paired else 0
    return reads


def covered(reads: Records, read_length: int) -> Integers:
    """How many bases of its chain each read covers: none, if it is foreign."""
    return np.asarray(read_length - reads["left_clip"] - reads["right_clip"] - reads["indel"], np.int64)


def _redraw_lost(
    starts: Integers, places: Integers, reverse: Mask, half_points: Floats, decay: str, random: np.random.Generator
) -> None:
    """Draws a fragment's start again until it survives. The chains' shares already allow for what is lost."""
    exposed = np.flatnonzero(half_points)
    while len(exposed):
        from_left = (starts[exposed] + random.random(len(exposed))) / places[exposed]
        chances = retention(decay, np.where(reverse[exposed], 1 - from_left, from_left), half_points[exposed])
        exposed = exposed[random.random(len(exposed)) >= chances]
        starts[exposed] = random.integers(0, places[exposed])


def _draw_edits(
    reads: Records, backward: Mask, lengths: Integers, read_length: int, random: np.random.Generator
) -> None:
    count = len(reads)
    # Past the end of a short fragment, a read runs into the adapter.
    inside = lengths.clip(max=read_length)
    start_clip, end_clip = np.zeros(count, np.int64), read_length - inside
    for clip, share, mean in ((start_clip, _CLIPPED_START, 2), (end_clip, _CLIPPED_END, 6)):
        chosen = np.flatnonzero(random.random(count) < share)
        clip[chosen] += random.geometric(1 / mean, len(chosen)).clip(max=inside[chosen] // 5)
    reads["left_clip"] = np.where(backward, end_clip, start_clip)
    reads["right_clip"] = np.where(backward, start_clip, end_clip)

    aligned = read_length - start_clip - end_clip
    chosen = np.flatnonzero((random.random(count) < _WITH_INDEL) & (aligned > 3 * _INDEL_MARGIN))
    chosen = chosen[lengths[chosen] >= aligned[chosen] + 3]
    reads["indel"][chosen] = random.choice([-3, -2, -1, -1, -1, 1, 1, 2, 3], len(chosen))
    reads["indel_at"][chosen] = random.integers(_INDEL_MARGIN, aligned[chosen] - _INDEL_MARGIN)
