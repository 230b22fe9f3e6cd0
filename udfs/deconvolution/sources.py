"""What the methods of `deconvolve` are given, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..experiment import Floats
from ..normalization import Scaled, centred

# Typical of cultures of one cell line. It stands in where a source has no replicates.
USUAL_DISPERSION = 0.02
_LEAST_DISPERSION = 1e-4


@dataclass(frozen=True)
class Libraries:
    """Scaled by their totals, as that alone keeps a mixture of fragments linear in its proportion."""

    counts: Floats  # genes by samples

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def shares(self) -> Floats:
        """Each gene's mean share of a library. Half a fragment among all libraries keeps it above 0."""
        return np.asarray((self.counts / self.sizes).mean(axis=1) + 0.5 / self.sizes.sum())

    @cached_property
    def dispersions(self) -> Floats:
        """edgeR's, for libraries that are replicates. A gene that they lack gets the median."""
        from ..edger.dispersion import Dispersions  # it loads compiled kernels, which ISOpure does without

        seen = self.counts.any(axis=1)
        found = np.full(len(self.counts), USUAL_DISPERSION)
        if self.sizes.size > 1 and np.count_nonzero(seen) > 1:
            scaled = Scaled(self.counts[seen], centred(self.sizes))
            found[seen] = Dispersions(scaled, np.ones((self.sizes.size, 1))).tagwise
            found[~seen] = np.median(found[seen])
        return np.asarray(np.maximum(found, _LEAST_DISPERSION))


class Deconvolved(NamedTuple):
    proportions: Floats  # of each mixed sample's fragments that come from the second source
    profiles: Callable[[], Floats] | None = None  # computes that source's shares, as genes by mixed samples
    doubt: str | None = None  # why the data leave the common scale of the proportions open
