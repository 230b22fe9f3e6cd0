"""What all samples share: the genome, its families, and the sources that fragments come from."""

import enum
from dataclasses import dataclass

import numpy as np

from rnaduck.annotation import Annotation
from rnaduck.simulator.chains import Chains
from rnaduck.simulator.expression import SHORTEST_SOURCE, Expression, draw_expression, isoform_shares
from rnaduck.simulator.families import Member, change_one_member, choose_families, write_copies
from rnaduck.simulator.genome import Floats, Genome, Integers, random_genome, read_fasta
from rnaduck.simulator.layout import contig_lengths, lay_out, write_splice_sites
from rnaduck.simulator.qualities import Qualities, draw_qualities
from rnaduck.simulator.settings import Settings

FOREIGN_SHARE = 0.015


class Source(enum.IntEnum):
    TRANSCRIPT = 0
    INTRON = 1
    INTERGENIC = 2
    FOREIGN = 3


@dataclass(frozen=True)
class World:
    settings: Settings
    annotation: Annotation
    genome: Genome
    qualities: Qualities
    expression: Expression
    members: list[Member]
    chains: Chains
    # One value for each chain:
    sources: Integers
    genes: Integers
    """-1 where it belongs to no gene."""
    transcript_keys: Integers
    weights: Floats
    """Its share of its gene's fragments from that kind of source, or a plain weight where it has no gene."""

    def chain_shares(self, gene_levels: Floats) -> Floats:
        """The chance that a fragment comes from each chain."""
        levels = self.weights * np.where(self.genes >= 0, gene_levels[self.genes], 1)
        totals = np.bincount(self.sources, levels, len(Source))
        # What the annotation has no room for, such as introns in a bacterium, is left to the transcripts.
        wanted = np.array([0, self.settings.intronic, self.settings.intergenic, FOREIGN_SHARE]) * (totals > 0)
        wanted[Source.TRANSCRIPT] = 1 - wanted.sum()
        shares: Floats = levels / np.where(totals > 0, totals, 1)[self.sources] * wanted[self.sources]
        return shares / float(shares.sum())


def build_world(annotation: Annotation, settings: Settings) -> World:
    made = settings.fasta is None
    if settings.fasta is None:
        genome = random_genome(contig_lengths(annotation), settings.random("bases"))
    else:
        genome = read_fasta(settings.fasta)
    layout = lay_out(annotation, genome)
    expression = draw_expression(layout, settings)
    families = choose_families(layout, expression.shares, settings.multimapped if made else 0, settings)
    if settings.families:
        expression = change_one_member(expression, families.members, settings)
    if made:
        write_splice_sites(genome, layout.transcripts)
        write_copies(genome, families, settings)

    random = settings.random("background")
    usable = families.free_gaps & (layout.gap_ends - layout.gap_starts >= max(SHORTEST_SOURCE, settings.read_length))
    starts, ends, hosts = layout.gap_starts[usable], layout.gap_ends[usable], layout.gap_genes[usable]
    intronic = hosts >= 0
    reverse = np.where(intronic, layout.transcripts.reverse[layout.longest[hosts]], random.random(len(hosts)) < 0.5)
    # Transcription outside exons is patchy, and does not grow without end with the room for it.
    weights = (ends - starts).clip(max=20_000) * random.lognormal(0, 1, len(hosts))
    weights[intronic] /= np.bincount(hosts[intronic], weights[intronic])[hosts[intronic]]
    # The last chain stands for foreign fragments, whose bases never come from the genome.
    chains = families.chains.extended(np.r_[starts, 0], np.r_[ends, 1], np.r_[reverse, False])

    transcripts = len(layout.transcript_genes)
    copies = len(families.chains.lengths) - transcripts
    return World(
        settings=settings,
        annotation=annotation,
        genome=genome,
        qualities=draw_qualities(settings),
        expression=expression,
        members=families.members,
        chains=chains,
        sources=np.r_[
            np.full(transcripts, Source.TRANSCRIPT),
            np.full(copies, Source.INTERGENIC),
            np.where(intronic, Source.INTRON, Source.INTERGENIC),
            Source.FOREIGN,
        ],
        genes=np.r_[layout.transcript_genes, np.full(copies, -1), hosts, -1],
        transcript_keys=np.r_[layout.transcript_keys, np.full(len(chains.lengths) - transcripts, -1)],
        weights=np.r_[isoform_shares(layout, settings), np.zeros(copies), weights, 1],
    )
