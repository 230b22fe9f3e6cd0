"""The rows of `degnorm`."""

import itertools

import numpy as np

from ..degradation import decay, nmf
from ..degradation.runs import Curves, Spool
from ..errors import InputError, choose_method
from ..experiment import Experiment, Table

METHODS = {"nmf": nmf.estimate, "decay": decay.estimate}

_LOW_COUNT = 5


def degnorm(experiment: Experiment, method: str, spool: Spool) -> Table:
    """The numbers run through all genes of one sample after another. Texts are given once, for SQL to repeat."""
    estimate = choose_method(method, METHODS)
    experiment.require_counts()
    counts, samples = experiment.counts, len(experiment.sample_ids)
    if samples < 2:
        raise InputError("Degradation is measured between samples, so degnorm needs at least two.")
    fitted = np.count_nonzero(counts > _LOW_COUNT, axis=1) >= samples // 2
    indices, adjusted, log_offsets = (
        np.full(counts.shape, np.nan),
        np.full(counts.shape, np.nan),
        np.zeros(counts.shape),
    )
    statuses = np.full(len(counts), "too few counts", object)
    if fitted.any():
        experiment.refuse_empty(counts[fitted], "the genes that have enough counts to be fitted")
        curves = Curves(spool, list(itertools.compress(experiment.gene_ids, fitted)), experiment.sample_ids)
        indices[fitted], losses, size_factors, statuses[fitted] = estimate(counts[fitted], curves)
        adjusted[fitted] = np.round(counts[fitted] / size_factors / (1 - losses))
        log_offsets[fitted] = np.log(1 - losses)
    return {
        "sample_id": experiment.sample_ids,
        "gene_id": experiment.gene_ids,
        "status": statuses.tolist(),
        "di": indices.T.ravel(),
        "adjusted_count": adjusted.T.ravel(),
        "log_offset": log_offsets.T.ravel(),
    }
