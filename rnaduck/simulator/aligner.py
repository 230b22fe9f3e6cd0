"""The placements that an aligner like STAR would report: a read's origin, and the copies that fit it as well."""

import numpy as np

from rnaduck.simulator import records as flags
from rnaduck.simulator.fragments import covered
from rnaduck.simulator.genome import Integers
from rnaduck.simulator.reads import count_mismatches, sequence, trace
from rnaduck.simulator.records import Records, in_chunks
from rnaduck.simulator.world import World

SCORE_RANGE = 2
"""A placement is reported if it has at most one mismatch more than the best."""


class Aligner:
    def __init__(self, world: World) -> None:
        self.world = world
        chains = world.chains
        family, genes, self.member_chains = (
            np.array([(member.family, member.gene, member.chain) for member in world.members], np.int64)
            .reshape(-1, 3)
            .T
        )
        self.family_starts = np.searchsorted(family, family)
        self.family_sizes = np.bincount(family)[family]
        gene_members = np.full(len(world.annotation.genes), -1)
        gene_members[genes[genes >= 0]] = np.flatnonzero(genes >= 0)
        self.chain_members = np.where(world.transcript_keys >= 0, gene_members[world.genes], -1)
        self.block_keys = chains.owners() * world.genome.edges[-1] + chains.starts
        self.bases_before = np.r_[0, np.cumsum(chains.ends - chains.starts)]

    def align(self, reads: Records, key: int, random: np.random.Generator) -> Records:
        """One row for each placement, fragment by fragment with the best first, and one column for each mate."""
        ends = self._score(reads, key)
        copies = self._on_copies(reads)
        ends = np.concatenate([ends, self._score(copies, key)])
        placements = np.concatenate([reads, copies])

        fragments = placements["fragment"][:, 0].astype(np.int64) - int(reads["fragment"][0, 0])
        scores = placements["score"][:, 0].astype(np.int64)
        order = np.argsort((fragments << 32) - (scores << 16) + random.integers(0, 2**16, len(scores)), kind="stable")
        best = np.full(len(reads), np.iinfo(np.int64).min)
        np.maximum.at(best, fragments, scores)
        order = order[(scores >= best[fragments] - SCORE_RANGE)[order]]
        reported: Records = placements.take(order, axis=0)
        ends, fragments = ends.take(order, axis=0), fragments[order]

        hits = np.bincount(fragments)
        reported["hits"] = hits[fragments][:, None]
        reported["hit"] = (np.arange(len(order)) - (np.cumsum(hits) - hits)[fragments] + 1)[:, None]
        self._describe(reported, ends, random)
        return reported

    def _score(self, placements: Records, key: int) -> Integers:
        """Fill in positions and scores, and return the ends. The score is STAR's without its splicing terms."""
        length = self.world.settings.read_length
        ends, mismatches = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for chunk in in_chunks(placements.reshape(-1), length):
            paths = trace(self.world, chunk)
            chunk["position"] = paths.starts
            ends.append(paths.ends)
            mismatches.append(count_mismatches(sequence(self.world, key, chunk)[0], paths))
        wrong = np.concatenate(mismatches).reshape(placements.shape)
        indel = placements["indel"].astype(np.int64)
        gap = np.abs(indel)
        scores = covered(placements, length) + indel.clip(max=0) - 2 * wrong - 2 * (gap + (gap > 0))
        placements["edit_distance"] = wrong + gap
        placements["mismatches"] = wrong.sum(axis=1, keepdims=True)
        placements["score"] = scores.sum(axis=1, keepdims=True)
        return np.concatenate(ends).reshape(placements.shape)

    def _on_copies(self, reads: Records) -> Records:
        """The reads of family members, moved to the same distance from the 3' end of each other member."""
        chains, length = self.world.chains, self.world.settings.read_length
        members = self.chain_members[reads["origin"][:, 0]]
        chosen = np.flatnonzero((members >= 0) & (reads["left_clip"][:, -1] < length))
        reads, members = reads.take(chosen, axis=0), members[chosen]

        # A read may come from another isoform than the one that was copied, so go by its place on the genome.
        own, positions = self.member_chains[members][:, None], reads["position"]
        blocks = np.searchsorted(self.block_keys, own * self.world.genome.edges[-1] + positions, "right") - 1
        inside = ((blocks >= chains.first_block[own]) & (positions < chains.ends[blocks])).all(axis=1)
        offsets = self.bases_before[blocks] - self.bases_before[chains.first_block[own]]
        offsets += positions - chains.starts[blocks]
        spans = covered(reads, length)
        from_end = np.where(chains.reverse[own], offsets, chains.lengths[own] - offsets - spans)

        others = (self.family_sizes[members] - 1) * inside
        rows = np.repeat(np.arange(len(reads)), others)
        siblings = self.family_starts[members[rows]] + np.arange(len(rows)) - (np.cumsum(others) - others)[rows]
        targets = self.member_chains[siblings + (siblings >= members[rows])][:, None]
        from_start = chains.lengths[targets] - from_end[rows] - spans[rows]
        copies = reads.take(rows, axis=0)
        copies["chain"], copies["flipped"] = targets, chains.reverse[targets] != chains.reverse[own[rows]]
        copies["offset"] = np.where(chains.reverse[targets], from_end[rows], from_start)
        return copies.take(np.flatnonzero(((from_start >= 0) & (from_end[rows] >= 0)).all(axis=1)), axis=0)

    def _describe(self, placements: Records, ends: Integers, random: np.random.Generator) -> None:
        """Fill in flags and mate fields."""
        unmapped = placements["left_clip"] == self.world.settings.read_length
        # An unmapped read is stored as it was sequenced.
        placements["flipped"][unmapped] = placements["backward"][unmapped]
        reverse = placements["backward"] != placements["flipped"]
        flag = placements["flag"] + flags.UNMAPPED * unmapped + flags.REVERSE * reverse
        flag += flags.SECONDARY * (placements["hit"] > 1)
        placements["hits"][unmapped] = placements["hit"][unmapped] = 0
        # Unplaced reads sort last, and are spread out so that no piece of the sort gets them all.
        starts, nowhere = placements["position"], unmapped[:, 0]
        starts[nowhere, 0] = self.world.genome.edges[-1] + random.integers(0, 2**30, nowhere.sum())
        if self.world.settings.paired:
            broken = unmapped[:, 1]
            starts[broken, 1] = starts[broken, 0]
            flag += flags.MATE_UNMAPPED * unmapped[:, ::-1] + flags.MATE_REVERSE * reverse[:, ::-1]
            flag += flags.PROPER * ~broken[:, None]
            distance = starts[:, 1] - starts[:, 0]
            extent = (np.maximum(*ends.T) - np.minimum(*starts.T)) * ~broken
            extent[(distance < 0) | ((distance == 0) & reverse[:, 0])] *= -1
            placements["mate_distance"] = np.stack([distance, -distance], axis=1)
            placements["template_length"] = np.stack([extent, -extent], axis=1)
        placements["flag"] = flag
