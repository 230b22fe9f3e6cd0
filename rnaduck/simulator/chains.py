"""Chains of genomic blocks: transcripts, introns, and anything else that a read can lie along."""

from typing import NamedTuple

import numpy as np

from rnaduck.simulator.genome import Integers, Mask


class Chains(NamedTuple):
    """Blocks are half-open and ascend within a chain, whatever its strand. An offset counts from the left end."""

    first_block: Integers
    """Of each chain, then the number of blocks."""
    starts: Integers
    ends: Integers
    lengths: Integers
    reverse: Mask

    def positions(self, chain: int) -> Integers:
        """Where each base of a chain is, from its 3' end backwards."""
        blocks = range(self.first_block[chain], self.first_block[chain + 1])
        ascending = np.concatenate([np.arange(self.starts[block], self.ends[block]) for block in blocks])
        return ascending if self.reverse[chain] else ascending[::-1]

    def owners(self) -> Integers:
        """The chain of each block."""
        return np.repeat(np.arange(len(self.lengths)), np.diff(self.first_block))

    def extended(self, starts: Integers, ends: Integers, reverse: Mask) -> "Chains":
        """These chains, then one for each new block."""
        added = (self.first_block[-1] + 1 + np.arange(len(starts)), starts, ends, ends - starts, reverse)
        return Chains._make(np.concatenate(pair) for pair in zip(self, added, strict=True))


def merge_blocks(starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """The union of some blocks, in order. Those that touch become one."""
    starts, ends = np.sort(starts), np.sort(ends)
    apart = starts[1:] > ends[:-1]
    return starts[np.r_[True, apart]], ends[np.r_[apart, True]]


def link_blocks(owners: Integers, starts: Integers, ends: Integers, reverse: Mask) -> Chains:
    """Chains from blocks in any order. `owners` numbers the chains from 0, and skips none."""
    stride = ends.max() + 1
    starts, ends = merge_blocks(owners * stride + starts, owners * stride + ends)
    first_block = np.searchsorted(starts // stride, np.arange(len(reverse) + 1))
    lengths = np.add.reduceat(ends - starts, first_block[:-1])
    return Chains(first_block, starts % stride, ends % stride, lengths, reverse)
