"""The rows of `deconvolve`."""

import numpy as np

from ..deconvolution.demix import demix
from ..deconvolution.isopure import isopure
from ..deconvolution.nnls import weighted_nnls
from ..deconvolution.sources import Libraries
from ..errors import InputError, choose_method
from ..experiment import Experiment, Table
from ..mixture.selection import Groups, chosen, expressed, require_genes

METHODS = {"demix": demix, "isopure": isopure, "nnls": None}
_FEWEST_GENES = 20


def deconvolve(
    experiment: Experiment,
    pure: object,
    other: object,
    method: str | None,
    variable: str | None,
    profiles: bool,
    min_cpm: float,
) -> Table:
    """`cpm` runs through all genes of one sample after another. The ids are given once, for SQL to repeat."""
    method = method or ("demix" if other is None else "nnls")
    from_one_source = choose_method(method, METHODS)
    if profiles not in (True, False):
        raise InputError(f"profiles := takes true or false, not {profiles!r}.")
    if not from_one_source and other is None:
        raise InputError("The method 'nnls' needs both sources. Name the second with other :=, or use 'demix'.")
    if not from_one_source and profiles:
        raise InputError("The method 'nnls' is given both sources, so it has no profiles. Use 'demix' or 'isopure'.")
    experiment.require_counts()
    groups = Groups(experiment, variable)
    is_pure = groups.having(pure)
    is_other = np.zeros_like(is_pure) if other is None else groups.having(other)
    is_mixed = ~(is_pure | is_other)
    if (is_pure & is_other).any():
        raise InputError(f"pure and other := are both '{pure}'. Name two levels of {groups.column}.")
    if not is_mixed.any():
        raise InputError(f"There is nothing to deconvolve: by its {groups.column}, every sample is a pure source.")
    kept = expressed(experiment.counts[:, ~is_other] if from_one_source else experiment.counts, min_cpm, 1)
    require_genes(kept, _FEWEST_GENES)
    counts = experiment.counts[kept]
    experiment.refuse_empty(counts, "the expressed genes")

    mixed, known = Libraries(counts[:, is_mixed]), Libraries(counts[:, is_pure])
    if from_one_source:
        found = from_one_source(mixed, known)
    else:
        found = weighted_nnls(mixed, known, Libraries(counts[:, is_other]))
    if found.doubt:
        experiment.warn(
            f"The data cannot fix the scale of the proportions: {found.doubt}. "
            "With samples of the second source, use other := and the method 'nnls'."
        )
    table: Table = {"sample_id": chosen(experiment.sample_ids, is_mixed), "proportion": found.proportions}
    if not (profiles and found.profiles):
        return table
    shares = found.profiles()
    return {**table, "gene_id": chosen(experiment.gene_ids, kept), "cpm": (1e6 * shares / shares.sum(axis=0)).T.ravel()}
