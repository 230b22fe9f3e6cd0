"""The rows of `norm_factors`."""

from ..errors import choose_method
from ..experiment import Experiment, Table
from ..normalization import SIZE_FACTORS, centred


def norm_factors(experiment: Experiment, method: str) -> Table:
    estimate = choose_method(method, SIZE_FACTORS)
    experiment.require_counts()
    library_sizes, size_factors = experiment.counts.sum(axis=0), estimate(experiment.counts)
    return {
        "sample_id": experiment.sample_ids,
        "library_size": library_sizes,
        "size_factor": size_factors,
        "factor": centred(size_factors / library_sizes),
    }
