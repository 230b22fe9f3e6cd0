"""baySeq's library sizes."""

import numpy as np

from ..experiment import Floats
from ..normalization import centred


def bayseq_size_factors(counts: Floats) -> Floats:
    """The sum of a sample's counts up to their upper quartile, which is taken without the zeros."""
    return centred(np.array([sample[sample <= np.quantile(sample[sample > 0], 0.75)].sum() for sample in counts.T]))
