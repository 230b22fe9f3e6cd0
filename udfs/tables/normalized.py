"""The rows of `normalized`."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, choose_method
from ..experiment import Experiment, Floats, Table
from ..expression import equalize_quantiles, log_cpm
from ..normalization import (
    SIZE_FACTORS,
    Scaled,
    deseq2_size_factors,
    scale,
    tmm_size_factors,
    upper_quartile_size_factors,
)
from ..tin_correction import correct_for_tin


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


def _tin(experiment: Experiment, as_log_cpm: bool) -> Floats:
    assert experiment.measures is not None
    counts = correct_for_tin(experiment.counts, experiment.measures, experiment.sample_ids)
    return _divided(upper_quartile_size_factors, replace(experiment, counts=counts), as_log_cpm)


def _ruv(method: str, experiment: Experiment, as_log_cpm: bool, **options: Any) -> Floats:
    from ..ruv import find_unwanted  # it loads compiled kernels

    counts = find_unwanted(experiment, method, **options).corrected_counts()
    return _already_scaled(counts, as_log_cpm)


def _degnorm(experiment: Experiment, as_log_cpm: bool) -> Floats:
    assert experiment.measures is not None
    if experiment.log_offsets is not None:
        raise InputError("The method 'degnorm' cannot use offsets. Turn them off with offsets := false.")
    values = experiment.measures
    if (fitted := ~np.isnan(values).any(axis=1)).any():
        values[fitted] = _already_scaled(values[fitted], as_log_cpm)
    return values


def _already_scaled(counts: Floats, as_log_cpm: bool) -> Floats:
    return log_cpm(Scaled(counts, np.ones(counts.shape[1]))) if as_log_cpm else counts


# Each gives genes by samples.
METHODS: dict[str, Callable[..., Floats]] = {
    **{name: functools.partial(_divided, estimate) for name, estimate in SIZE_FACTORS.items()},
    "quantile": _quantile,
    "vst": stabilized,
    "tin": _tin,
    "degnorm": _degnorm,
    "ruvg": functools.partial(_ruv, "ruvg"),
    "ruvr": functools.partial(_ruv, "ruvr"),
}


def normalized(experiment: Experiment, method: str, log_cpm: bool, tin: str | None, **ruv_options: Any) -> Table:
    """`value` runs through all genes of one sample after another. The ids are given once, for SQL to repeat."""
    normalize = choose_method(method, METHODS)
    if log_cpm not in (True, False):
        raise InputError(f"log_cpm := takes true or false, not {log_cpm!r}.")
    if tin is not None and method.lower() != "tin":
        raise InputError(f"tin := goes with the method 'tin', not with '{method}'.")
    given = {name: value for name, value in ruv_options.items() if value is not None}
    if given and not method.lower().startswith("ruv"):
        raise InputError(f"{next(iter(given))} := goes with the methods 'ruvg' and 'ruvr', not with '{method}'.")
    experiment.require_counts()
    values = normalize(experiment, log_cpm, **given)
    return {"sample_id": experiment.sample_ids, "gene_id": experiment.gene_ids, "value": values.T.ravel()}
