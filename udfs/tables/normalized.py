"""The rows of `normalized`."""

import functools
from collections.abc import Callable

import numpy as np

from ..errors import InputError, choose_method
from ..experiment import Experiment, Floats, Table
from ..expression import equalize_quantiles, log_cpm
from ..normalization import SIZE_FACTORS, deseq2_size_factors, scale, tmm_size_factors


def _divided(estimate: Callable[[Floats], Floats], experiment: Experiment, as_log_cpm: bool) -> Floats:
    scaled = scale(experiment.counts, experiment.log_offsets, estimate)
    return log_cpm(scaled) if as_log_cpm else scaled.counts / np.exp(scaled.log_factors())


def _quantile(experiment: Experiment, as_log_cpm: bool) -> Floats:
    if as_log_cpm:
        return equalize_quantiles(_divided(tmm_size_factors, experiment, as_log_cpm))
    return equalize_quantiles(_divided(lambda counts: np.ones(counts.shape[1]), experiment, as_log_cpm))


def stabilized(experiment: Experiment, as_log_cpm: bool = False) -> Floats:
    from ..deseq2.vst import vst  # it loads compiled kernels, which the other methods do without

    if as_log_cpm:
        raise InputError("The method 'vst' has a log scale of its own. Drop log_cpm :=, or use another method.")
    return vst(scale(experiment.counts, experiment.log_offsets, deseq2_size_factors))


# Each gives genes by samples.
METHODS: dict[str, Callable[[Experiment, bool], Floats]] = {
    **{name: functools.partial(_divided, estimate) for name, estimate in SIZE_FACTORS.items()},
    "quantile": _quantile,
    "vst": stabilized,
}


def normalized(experiment: Experiment, method: str, log_cpm: bool) -> Table:
    """`value` runs through all genes of one sample after another. The ids are given once, for SQL to repeat."""
    normalize = choose_method(method, METHODS)
    if log_cpm not in (True, False):
        raise InputError(f"log_cpm := takes true or false, not {log_cpm!r}.")
    experiment.require_counts()
    values = normalize(experiment, log_cpm)
    return {"sample_id": experiment.sample_ids, "gene_id": experiment.gene_ids, "value": values.T.ravel()}
