"""The steps that every test shares: filter, normalise, and put a method's answer back among all rows."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .comparison import Comparison
from .errors import InputError
from .experiment import Experiment, Floats, Mask, Table
from .filtering import expressed_enough
from .method import Tests
from .multiple_testing import benjamini_hochberg
from .normalization import Scaled, scale, tmm_size_factors

FEW_GENES = 30


class Method(NamedTuple):
    """The defaults are edgeR's and limma's."""

    function: str  # "module:name" within this package; it is imported on use, as other methods' imports are slow
    size_factors: Callable[[Floats], Floats] = tmm_size_factors
    prefilter: bool = True
    whole_counts: bool = False  # fractions are rounded before anything else
    replicates: bool = True  # whether it needs them
    groups_only: bool = False  # see Comparison.groups
    takes_offsets: bool = True
    takes_threshold: bool = True

    def load(self) -> Any:
        module, name = self.function.split(":")
        return getattr(importlib.import_module(f".{module}", __package__), name)


def rows_to_test(experiment: Experiment, comparison: Comparison, method: Method, prefilter: bool | None) -> Mask:
    """Those with a count that, if the filter is on, pass it."""
    if prefilter not in (None, True, False):
        raise InputError(f"prefilter := takes true or false, not {prefilter!r}.")
    experiment.require_counts()
    if method.prefilter if prefilter is None else prefilter:
        return expressed_enough(experiment.counts, comparison)
    return np.asarray((experiment.counts > (0.5 if method.whole_counts else 0)).any(axis=1))


def empty_rows(tested: Mask, method: Method, prefilter: bool | None) -> int:
    return 0 if (method.prefilter if prefilter is None else prefilter) else int(np.count_nonzero(~tested))


def scale_rows(experiment: Experiment, tested: Mask, method: Method) -> Scaled:
    """These rows, at least two, as the method takes them."""

    def rows(matrix: Floats) -> Floats:
        return matrix if tested.all() else matrix.T.compress(tested, axis=1).T  # each sample stays in one piece

    counts = np.rint(rows(experiment.counts)) if method.whole_counts else rows(experiment.counts)
    experiment.refuse_empty(counts, "the genes that pass the expression filter")
    if len(counts) < FEW_GENES:
        experiment.warn(
            f"Only {len(counts)} {'exons' if experiment.exon_ids else 'genes'} have enough counts to test. "
            "Normalisation and variances are estimated across genes, so the p-values are rough."
        )
    offsets = experiment.log_offsets
    return scale(counts, None if offsets is None else rows(offsets), method.size_factors)


def spread(tests: Tests, names: Sequence[str], tested: Mask, *, seen: Mask) -> Table:
    """The named columns and `note` for all rows, from a method's answer for the tested ones."""
    given = dict(tests.columns)
    if "pvalue" in given and "padj" not in given:
        given["padj"] = benjamini_hochberg(given["pvalue"])
    columns = {name: np.full(tested.size, np.nan) for name in names}
    for name, column in columns.items():
        column[tested] = given.get(name, np.nan)
    notes = np.full(tested.size, None, object)
    notes[np.isnan(columns["padj"])] = "the fit failed"
    rows = np.flatnonzero(tested)
    for note, applies in tests.notes.items():
        notes[rows[applies]] = note
    notes[~tested] = "filtered out: too few counts to test"
    notes[~seen] = "no counts in any sample"
    return {**columns, "note": notes.tolist()}


def mean_counts(experiment: Experiment, size_factors: Floats) -> Floats:
    counts, offsets = experiment.counts, experiment.log_offsets
    if offsets is not None:
        counts = counts * np.exp(offsets.mean(axis=1, keepdims=True) + np.log(size_factors).mean() - offsets)
    return np.asarray(np.einsum("gs,s->g", counts, 1 / size_factors) / size_factors.size)
