"""Choosing the samples and genes of a titration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..comparison import USUAL_VARIABLE
from ..covariates import as_level
from ..errors import InputError, listing
from ..experiment import Experiment, Floats, Mask
from ..formula import find_column


class Groups:
    """A column of the sheet, as the group of each sample. By default it is the study's variable."""

    def __init__(self, experiment: Experiment, name: str | None) -> None:
        self.column = find_column(name or experiment.settings.get("variable", USUAL_VARIABLE), list(experiment.sheet))
        self.of_samples = [None if value is None else as_level(value) for value in experiment.sheet[self.column]]
        self.sizes = Counter(level for level in self.of_samples if level is not None)

    def having(self, level: object) -> Mask:
        name = as_level(level) if isinstance(level, float | bool) else str(level)
        if name not in self.sizes:
            raise InputError(f"No sample has {self.column} '{name}'. Its levels are {listing(sorted(self.sizes))}.")
        return np.array([own == name for own in self.of_samples])

    def comparisons(self, given: object, argument: str) -> dict[str, tuple[str, str]]:
        """The target and the reference of each 'TARGET:REFERENCE'. A level may have a colon of its own."""
        found = {}
        for text in map(str, as_list(given, argument)):
            cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == ":"]
            pairs = [pair for pair in cuts if pair[0] != pair[1] and set(pair) <= set(self.sizes)]
            if len(pairs) != 1:
                raise InputError(
                    f"Cannot read the comparison '{text}'. Write TARGET:REFERENCE, with two levels of {self.column}: "
                    f"{listing(sorted(self.sizes))}."
                )
            found[text] = pairs[0]
        return found


def as_list(given: object, argument: str) -> list[object]:
    """An argument that takes one value or several, without repeats."""
    values = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(value, str) for value in values):
        raise InputError(f"{argument} := takes a text or a list of texts, not {given!r}.")
    return list(dict.fromkeys(values))


def read_proportions(experiment: Experiment, name: str) -> Floats:
    column = find_column(name, list(experiment.sheet))
    proportions = []
    for sample, value in zip(experiment.sample_ids, experiment.sheet[column], strict=True):
        try:
            proportions.append(float("nan" if value is None else value))
        except ValueError:
            proportions.append(np.nan)
        if not 0 <= proportions[-1] <= 1:
            raise InputError(
                f"The {column} of '{sample}' is {'missing' if value is None else repr(value)}. It must be a number "
                "from 0 to 1, such as 0.75 for 75%. Correct the sheet, or leave the sample out."
            )
    return np.array(proportions)


def expressed(counts: Floats, min_cpm: object, min_samples: object) -> Mask:
    """The rule of `expressed_genes`: more than `min_cpm` counts per million in at least `min_samples` samples."""
    if not (
        isinstance(min_cpm, int | float) and isinstance(min_samples, int | float) and min(min_cpm, min_samples) >= 0
    ):
        raise InputError("min_cpm and min_samples take numbers of at least 0.")
    return np.asarray((counts * 1e6 > min_cpm * counts.sum(axis=0)).sum(axis=1) >= min_samples)


def require_genes(kept: Mask, least: int = 2) -> None:
    if np.count_nonzero(kept) < least:
        raise InputError(
            f"Only {np.count_nonzero(kept)} genes are expressed, and at least {least} are needed. "
            "Give more genes, or lower the filter with min_cpm :=."
        )


def part_of(experiment: Experiment, genes: Mask, samples: Mask) -> Experiment:
    def cells(matrix: Floats) -> Floats:
        return matrix.T[samples].compress(genes, axis=1).T  # each sample stays in one piece

    return replace(
        experiment,
        counts=cells(experiment.counts),
        gene_ids=chosen(experiment.gene_ids, genes),
        sample_ids=chosen(experiment.sample_ids, samples),
        sheet={column: list(compress(values, samples)) for column, values in experiment.sheet.items()},
        log_offsets=None if experiment.log_offsets is None else cells(experiment.log_offsets),
    )


def chosen(names: Sequence[str], kept: Mask) -> list[str]:
    return list(compress(names, kept.tolist()))
