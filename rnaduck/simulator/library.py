"""One sample's fragments, in batches that any thread can make in any order."""

import dataclasses

import numpy as np

from rnaduck.errors import warn
from rnaduck.simulator.aligner import Aligner
from rnaduck.simulator.fragments import draw_reads
from rnaduck.simulator.genome import Floats
from rnaduck.simulator.records import Records
from rnaduck.simulator.retention import mean_retention
from rnaduck.simulator.world import Source, World

_BATCH_BASES = 2**24
_PILOT_FRAGMENTS = 20_000


class Library:
    def __init__(
        self, world: World, aligner: Aligner, sample: str, treated: bool, half_points: Floats | None = None
    ) -> None:
        """`half_points` says how far each gene is degraded. Only its transcripts are, not its introns."""
        self.world, self.aligner, self.sample = world, aligner, sample
        random = world.settings.random(f"sample {sample}")
        self.key = int(random.integers(2**62))
        self.chain_shares = world.chain_shares(world.expression.draw(treated, random))
        self.half_points: Floats | None = None
        if half_points is not None and half_points.any():
            is_transcript = world.sources == Source.TRANSCRIPT
            self.half_points = np.where(is_transcript, half_points[world.genes], 0)
            self.chain_shares *= np.where(
                is_transcript, mean_retention(world.settings.decay, half_points)[world.genes], 1
            )
            self.chain_shares /= self.chain_shares.sum()
        size, total = _BATCH_BASES // max(100, world.settings.read_length), world.settings.fragments
        self.batches = [range(start, min(start + size, total)) for start in range(0, total, size)]

    def placements(self, serials: range) -> tuple[Records, Records]:
        """The batch's reads at their origins, and as aligned. Both have a column for each mate."""
        random = self.world.settings.random(f"fragments {self.sample}", serials.start)
        reads = draw_reads(self.world, self.chain_shares, serials, random, self.half_points)
        return reads, self.aligner.align(reads, self.key, random)


def tune_multimapping(world: World, aligner: Aligner) -> World:
    """Scale the families' expression, so that a control sample has the multi-mapped share that was asked for."""
    settings, shares = world.settings, world.expression.shares
    if settings.fasta is not None or settings.families or not settings.multimapped:
        return world
    in_family = np.isin(np.arange(len(shares)), [member.gene for member in world.members])
    held = shares[in_family].sum()
    random = settings.random("pilot")
    reads = draw_reads(world, world.chain_shares(shares), range(_PILOT_FRAGMENTS), random)
    found = np.count_nonzero(aligner.align(reads, 0, random)["hit"][:, 0] == 2) / _PILOT_FRAGMENTS
    if found and shares[~in_family].any():
        wanted = min(held * settings.multimapped / found, 0.9)
        shares = shares * np.where(in_family, wanted / held, (1 - wanted) / (1 - held))
        found *= wanted / held
    if abs(found - settings.multimapped) > 0.01:
        warn(
            f"About {found:.0%} of fragments will be multi-mapped, not {settings.multimapped:.0%}: "
            "there are too few genes to copy, or the copies' identity is too low."
        )
    return dataclasses.replace(world, expression=dataclasses.replace(world.expression, shares=shares))
