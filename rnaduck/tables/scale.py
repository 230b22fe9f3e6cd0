"""Tell counts from what is made of them: TPM, CPM, FPKM, normalised counts and logarithms.

Whole numbers always pass. Estimated counts are fractional too, but a gene whose reads are all its own keeps a whole
count, a count below one half is rare, and the totals are the libraries' sizes.
"""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError, warn

_UNIT = re.compile(r"(?<![a-z])(tpm|cpm|rpm|fpkm|rpkm)(?![a-z0-9])", re.IGNORECASE)
_MILLION = 1e6
_SAMPLES_EXAMINED = 32
# Fewer values than this above zero say nothing about their distribution.
_ENOUGH_VALUES = 500


def check_estimated_counts(
    name: str, headings: Sequence[str], values: NDArray[np.float64], lengths: NDArray[np.float64] | None
) -> None:
    """Refuse a fractional, non-negative matrix that does not hold counts."""
    values = values[:, :: -(-values.shape[1] // _SAMPLES_EXAMINED)]
    values = values[:, values.any(axis=0)]
    positive = values[values > 0]
    if not len(positive):
        return
    whole = float(np.mean(positive == np.rint(positive)))
    by_rounding = 0.1 * np.allclose(positive * 10, np.rint(positive * 10), rtol=0, atol=1e-6)
    rarely_whole = len(positive) >= _ENOUGH_VALUES and whole < 0.05 + by_rounding
    cause = _by_name(name, headings) or _by_range(values, positive, whole)
    if not cause and rarely_whole:
        cause = _by_distribution(values, positive, lengths)
    if cause:
        raise RnaduckError(
            f"{name} does not hold counts: {cause}. The statistics need raw or estimated counts, "
            "such as those of featureCounts or salmon's NumReads."
        )
    if rarely_whole:
        warn(
            f"Hardly any value in {name} is a whole number. That is right for counts scaled by length (tximport); "
            "if they are normalised in any other way, give the raw counts instead."
        )


def _by_name(name: str, headings: Sequence[str]) -> str | None:
    if all(map(_UNIT.search, headings)):
        return f"its values are fractional, and its columns have names such as '{headings[0]}'"
    file_name = PurePath(name).name
    if (unit := _UNIT.search(file_name)) and not re.search("count|scaled", file_name, re.IGNORECASE):
        return f"its values are fractional, and its name says {unit[1].upper()}"
    return None


def _by_range(values: NDArray[np.float64], positive: NDArray[np.float64], whole: float) -> str | None:
    if np.allclose(values.sum(axis=0), _MILLION, rtol=1e-3):
        return "every sample adds up to a million, as TPM and CPM do"
    if len(positive) >= 10 and whole < 0.5 and positive.max() < 30:
        return f"most values are fractional and none is above {positive.max():.3g}, as with log-transformed values"
    return None


def _by_distribution(
    values: NDArray[np.float64], positive: NDArray[np.float64], lengths: NDArray[np.float64] | None
) -> str | None:
    totals = values.sum(axis=0)
    if lengths is not None and np.allclose(lengths @ values / 1000, _MILLION, rtol=0.1):
        return "values times kilobases add up to a million in every sample, as FPKM do"
    if np.allclose(totals, _MILLION, rtol=0.1):
        return "every sample adds up to about a million, as TPM and CPM do after genes are filtered out"
    if all(map(_is_scaled, values.T)):
        return "each sample's values are multiples of one fraction, as CPM and normalised counts are"
    small = np.mean(positive < 0.5)
    if small > 0.1 and np.median(totals) < 5 * _MILLION:
        return f"hardly any value is whole and {small:.0%} of those above 0 are below 0.5, as with FPKM, TPM or CPM"
    return None


def _is_scaled(sample: NDArray[np.float64]) -> bool:
    """Whether the lowest values are those of 1, 2, 3... reads, all divided by one factor."""
    lowest = np.unique(sample[sample > 0])[:10]
    return len(lowest) == 10 and np.allclose(lowest / lowest[-1] * 10, np.arange(1, 11), atol=0.15) and lowest[0] > 0.01
