"""What an estimator of degradation gives."""

from typing import NamedTuple

from ..experiment import Floats


class Estimate(NamedTuple):
    indices: Floats  # genes by samples: the share of fragments that was lost, as reported
    losses: Floats  # the same, as corrected for
    size_factors: Floats
    statuses: list[str]  # for each gene
