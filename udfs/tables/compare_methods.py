"""The rows of `compare_methods`, and the predictions that `score_methods` holds them against."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, choose_method
from ..experiment import Experiment, Floats, Mask, Table
from ..mixture.selection import Groups, as_list, chosen, expressed, part_of, read_proportions, require_genes
from . import de, diff_splice
from .fit_mixture import fit_samples

_COLUMNS = ("log2fc", "pvalue", "padj")
# By test: its function, its methods, its other arguments, and the filter of Holik et al. (2017) in counts per million.
_TESTS: dict[str, tuple[Callable[..., Table], dict[str, Any], dict[str, Any], float]] = {
    "de": (de.de, de.METHODS, {"min_log2fc": 0}, 1),
    "diff_splice": (diff_splice.diff_splice, diff_splice.METHODS, {"level": "gene"}, 0.125),
}


def compare_methods(
    experiment: Experiment,
    comparisons: object,
    methods: object,
    test: str,
    variable: str | None,
    design: str | None,
    min_cpm: float | None,
    min_samples: float | None,
    proportion: str | None,
) -> Table:
    """Values run through all genes of one test after another. The names are given once, for SQL to repeat."""
    if str(test).lower() not in _TESTS:
        raise InputError(f"test := takes 'de' or 'diff_splice', not {test!r}.")
    run, known, options, usual_cpm = _TESTS[test.lower()]
    names = [str(name) for name in as_list(methods, "methods")]
    for name in names:
        choose_method(name, known)
    experiment.require_counts()
    groups = Groups(experiment, variable)
    pairs = groups.comparisons(comparisons, "comparisons")
    kept = expressed(
        experiment.counts,
        usual_cpm if min_cpm is None else min_cpm,
        min(groups.sizes.values()) if min_samples is None else min_samples,
    )
    require_genes(kept)
    sides = [(groups.having(target), groups.having(reference)) for target, reference in pairs.values()]
    has_proportions = proportion is not None or "proportion" in map(str.lower, experiment.sheet)
    predicts = run is de.de and has_proportions and proportion != ""
    predictions = _predictions(experiment, kept, sides, proportion or "proportion") if predicts else {}

    warnings: dict[str, None] = {}  # every test would repeat them
    tables = []
    for (target, reference), (first, second) in zip(pairs.values(), sides, strict=True):
        part = replace(part_of(experiment, kept, first | second), warn=warnings.setdefault)
        question = {"target": target, "reference": reference, "variable": groups.column, "design": design, **options}
        for name in names:
            try:
                tables.append(run(part, method=name, prefilter=False, **question))
            except InputError as error:
                raise InputError(f"{name} on '{target}:{reference}': {error}") from None
    for warning in warnings:
        experiment.warn(warning)
    absent = np.full(len(tables[0]["gene_id"]), np.nan)
    return {
        "gene_id": tables[0]["gene_id"],
        "comparison": list(pairs),
        "method": names,
        **{name: np.concatenate([np.asarray(table.get(name, absent)) for table in tables]) for name in _COLUMNS},
        **{name: values.repeat(len(names), axis=0).ravel() for name, values in predictions.items()},
    }


def _predictions(experiment: Experiment, kept: Mask, sides: list[tuple[Mask, Mask]], column: str) -> dict[str, Floats]:
    """Comparisons by genes: the two proportions, the fit to all samples, and that without the comparison's."""
    proportions, counts = read_proportions(experiment, column), experiment.counts[kept]
    experiment.refuse_empty(counts, "the expressed genes")
    for side in (side for pair in sides for side in pair):
        if np.ptp(proportions[side]):
            raise InputError(
                f"The samples {', '.join(chosen(experiment.sample_ids, side))} are one group, but differ in {column}. "
                "Correct the sheet, or score without predictions by proportion := ''."
            )
    fits = []
    for samples in [np.ones(proportions.size, np.bool_), *(~(first | second) for first, second in sides)]:
        if np.unique(proportions[samples]).size < 2:
            fits.append(np.full((2, len(counts)), np.nan))
        else:
            fit = fit_samples(counts[:, samples], proportions[samples])
            fits.append(np.stack([fit.m, fit.bounded]))
    p, q = np.array([[proportions[side][:1] for side in pair] for pair in sides]).swapaxes(0, 1)
    columns = np.broadcast_arrays(p, q, *fits[0], *np.stack(fits[1:], axis=1))
    return dict(zip(("p", "q", "m", "bounded", "left_out_m", "left_out_bounded"), columns, strict=True))
