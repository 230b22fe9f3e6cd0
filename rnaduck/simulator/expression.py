"""How much each gene and isoform is expressed, which genes change, and how replicates vary."""

from dataclasses import dataclass

import numpy as np

from rnaduck.errors import RnaduckError
from rnaduck.simulator.genome import Floats
from rnaduck.simulator.layout import Layout
from rnaduck.simulator.settings import Settings

SHORTEST_SOURCE = 50
_EXPRESSED_PSEUDOGENES = 0.1


@dataclass(frozen=True)
class Expression:
    """One value for each gene."""

    shares: Floats
    """Its expected share of a control sample's exonic fragments."""
    log2_fold_changes: Floats
    dispersions: Floats

    def draw(self, treated: bool, random: np.random.Generator) -> Floats:
        """One sample's levels. They are gamma-distributed, so fragments drawn from them are negative-binomial."""
        dispersions = self.dispersions.clip(min=1e-12)
        return self.shares * np.exp2(self.log2_fold_changes * treated) * random.gamma(1 / dispersions, dispersions)


def draw_expression(layout: Layout, settings: Settings) -> Expression:
    random = settings.random("expression")
    shares = _shares(layout, settings.skew, random)
    expressed = np.flatnonzero(shares)
    changed = random.permutation(expressed)[: round(settings.changed * len(expressed))]
    changes = np.zeros(len(shares))
    changes[changed] = random.uniform(*settings.log2_fold_change, len(changed)) * np.resize([1, -1], len(changed))
    return Expression(shares, changes, settings.dispersion * random.lognormal(0, 0.4, len(shares)))


def isoform_shares(layout: Layout, settings: Settings) -> Floats:
    """Each transcript's share of its gene's fragments. The longest has most, and a few others have the rest."""
    lengths, genes = layout.transcripts.lengths, layout.transcript_genes
    weights = settings.random("isoforms").beta(0.4, 1.2, len(lengths)) * lengths * (lengths >= SHORTEST_SOURCE)
    longest = layout.longest[layout.longest >= 0]
    weights[longest] = lengths[longest]
    return weights / np.bincount(genes, weights)[genes]


def _shares(layout: Layout, skew: float, random: np.random.Generator) -> Floats:
    lengths = np.where(layout.longest >= 0, layout.transcripts.lengths[layout.longest], 0)
    usable = lengths >= SHORTEST_SOURCE
    if not usable.any():
        raise RnaduckError(f"The annotation has no transcript of {SHORTEST_SOURCE} bases or more to draw reads from.")
    active = usable & (~layout.pseudogene | (random.random(len(lengths)) < _EXPRESSED_PSEUDOGENES))
    genes = np.flatnonzero(active if active.any() else usable)
    # Coding genes tend to rank high, and those too short for a library's fragments low.
    standing = random.normal(size=len(genes)) + 2 * layout.coding[genes] + 2 * np.log(lengths[genes].clip(max=1000))
    ranks = np.arange(len(genes))
    # This follows the counts by rank of a human library (airway, Himes et al. 2014): a power law whose tail fades.
    fading = ranks / min(9000, 0.8 * len(genes))
    shares = np.zeros(len(lengths))
    shares[genes[np.argsort(-standing)]] = (ranks + 5.0) ** (-0.8 * skew) * np.exp(-(fading**2)) * (fading < 3)
    return shares / float(shares.sum())
