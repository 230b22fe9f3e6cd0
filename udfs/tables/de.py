"""The rows of `de`: what all methods share, around each one's own test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..comparison import Comparison, plan_comparison
from ..errors import InputError, choose_method
from ..experiment import Experiment, Floats, Table
from ..filtering import expressed_enough
from ..multiple_testing import benjamini_hochberg
from ..normalization import tmm_size_factors, total_size_factors
from ..voom import voom_test


class Method(NamedTuple):
    # From counts, size factors, the comparison and min_log2fc to some of the STATISTICS.
    test: Callable[[Floats, Floats, Comparison, float], dict[str, Floats]]
    size_factors: Callable[[Floats], Floats]
    prefilter: bool


METHODS = {"voom": Method(voom_test, tmm_size_factors, prefilter=True)}
STATISTICS = ("log2fc", "log2fc_se", "stat", "pvalue")
FEW_GENES = 30


def de(experiment: Experiment, method: str, prefilter: bool | None, min_log2fc: float, **question: Any) -> Table:
    chosen = choose_method(method, METHODS)
    comparison = plan_comparison(experiment.sheet, experiment.settings, experiment.warn, **question)
    joint = comparison.contrasts.shape[1] > 1
    _check_options(prefilter, min_log2fc, joint=joint)
    experiment.require_counts()

    counts = experiment.counts
    notes = np.full(len(counts), "several coefficients are tested, so there is no one fold change" if joint else None)
    notes = notes.astype(object)
    seen = tested = counts.any(axis=1)
    if chosen.prefilter if prefilter is None else prefilter:
        tested = expressed_enough(counts, comparison)
    notes[~tested] = "filtered out: too few counts to test"
    notes[~seen] = "no counts in any sample"

    columns = {name: np.full(len(counts), np.nan) for name in STATISTICS}
    if np.count_nonzero(tested) < 2:
        notes[tested] = "no other gene has enough counts, so there is nothing to normalise by"
        size_factors = total_size_factors(counts)
    else:
        kept = counts.T.compress(tested, axis=1).T  # each sample stays in one piece
        experiment.refuse_empty(kept, "the genes that pass the expression filter")
        if len(kept) < FEW_GENES:
            experiment.warn(
                f"Only {len(kept)} genes have enough counts to test. Normalisation and variances are estimated "
                "across genes, so the p-values are rough."
            )
        size_factors = chosen.size_factors(kept)
        for name, values in chosen.test(kept, size_factors, comparison, min_log2fc).items():
            columns[name][tested] = values
    return {
        "gene_id": experiment.gene_ids,
        "mean_count": np.einsum("gs,s->g", counts, 1 / size_factors) / size_factors.size,
        **columns,
        "padj": benjamini_hochberg(columns["pvalue"]),
        "note": notes.tolist(),
    }


def _check_options(prefilter: object, min_log2fc: object, *, joint: bool) -> None:
    if prefilter not in (None, True, False):
        raise InputError(f"prefilter := takes true or false, not {prefilter!r}.")
    if not isinstance(min_log2fc, int | float) or not 0 <= min_log2fc < np.inf:
        raise InputError(f"min_log2fc := takes a number of at least 0, not {min_log2fc!r}.")
    if min_log2fc and joint:
        raise InputError("min_log2fc := needs one fold change, but reduced := leaves out several coefficients.")
