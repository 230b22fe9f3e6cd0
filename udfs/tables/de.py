"""The rows of `de`: what all methods share, around each one's own test."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..bayseq.libraries import bayseq_size_factors
from ..comparison import Comparison, plan_comparison
from ..errors import InputError, choose_method
from ..experiment import Experiment, Table
from ..method import GeneTest, Request, Tests
from ..normalization import deseq2_size_factors, total_size_factors
from ..testing import Method, empty_rows, mean_counts, rows_to_test, scale_rows, spread

_PLAIN_GROUPS: dict[str, Any] = {
    "prefilter": False,
    "whole_counts": True,
    "groups_only": True,
    "takes_offsets": False,
    "takes_threshold": False,
}
METHODS = {
    "deseq2": Method("deseq2.test:deseq2_test", deseq2_size_factors, prefilter=False, whole_counts=True),
    "edger_exact": Method("edger.exact:exact_test", groups_only=True, takes_threshold=False),
    "edger_lrt": Method("edger.glm:lrt_test"),
    "edger_ql": Method("edger.glm:ql_test"),
    "voom": Method("voom:voom_test"),
    "voom_qw": Method("voom:voom_qw_test"),
    "bayseq": Method("bayseq.posterior:bayseq_test", bayseq_size_factors, **_PLAIN_GROUPS),
    "bayseq_norm": Method("bayseq.posterior:bayseq_norm_test", bayseq_size_factors, **_PLAIN_GROUPS),
    "fisher": Method("fisher:fisher_test", total_size_factors, replicates=False, **_PLAIN_GROUPS),
}
STATISTICS = ("log2fc", "log2fc_se", "log2fc_shrunk", "stat", "pvalue", "padj")


def de(experiment: Experiment, method: str, prefilter: bool | None, min_log2fc: float, **question: Any) -> Table:
    chosen = choose_method(method, METHODS)
    comparison = plan_comparison(
        experiment.sheet, experiment.settings, experiment.warn, replicates=chosen.replicates, **question
    )
    _check_request(method, chosen, comparison, min_log2fc)
    if experiment.log_offsets is not None and not chosen.takes_offsets:
        raise InputError(
            f"The method '{method}' cannot use offsets, such as a study's effective lengths. "
            "Use another method, or turn them off with offsets := false."
        )
    tested = rows_to_test(experiment, comparison, chosen, prefilter)
    if np.count_nonzero(tested) < 2:
        size_factors = total_size_factors(experiment.counts)
        tests = Tests({}, {"no other gene has enough counts, so there is nothing to normalise by": tested[tested]})
    else:
        scaled = scale_rows(experiment, tested, chosen)
        size_factors = scaled.size_factors
        test: GeneTest = chosen.load()
        tests = test(scaled, Request(comparison, min_log2fc, experiment.warn, empty_rows(tested, chosen, prefilter)))
    if comparison.contrasts.shape[1] > 1:
        joint = {"several coefficients are tested, so there is no one fold change": tested[tested]}
        tests = replace(tests, notes={**joint, **tests.notes})
    means = mean_counts(experiment, size_factors)
    means[tested] = tests.columns.get("mean_count", means[tested])
    return {
        "gene_id": experiment.gene_ids,
        "mean_count": means,
        **spread(tests, STATISTICS, tested, seen=means > 0),
    }


def _check_request(name: str, method: Method, comparison: Comparison, min_log2fc: object) -> None:
    if method.groups_only:
        comparison.groups(name)
    if not isinstance(min_log2fc, int | float) or not 0 <= min_log2fc < np.inf:
        raise InputError(f"min_log2fc := takes a number of at least 0, not {min_log2fc!r}.")
    if min_log2fc and comparison.contrasts.shape[1] > 1:
        raise InputError("min_log2fc := needs one fold change, but reduced := leaves out several coefficients.")
    if min_log2fc and not method.takes_threshold:
        raise InputError(f"The method '{name}' has no test for min_log2fc :=. Use 'deseq2', 'edger_ql' or 'voom'.")
