"""Scaling between samples. Counts are genes by samples, and no sample is empty."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .experiment import Floats, Mask
from .threads import parallel_map


@dataclass(frozen=True)
class Scaled:
    """Counts with their normalisation. A count's mean is proportional to its size factor times exp(log offset)."""

    counts: Floats  # genes by samples, in either memory order; may be fractional
    size_factors: Floats
    log_offsets: Floats | None = None  # genes by samples, without depth; each gene's have a mean of 0

    def log_factors(self, genes: slice = slice(None)) -> Floats:
        """The logs of what counts are divided by, as DESeq2 has them: one row for all genes, or one for each."""
        logs = np.log(self.size_factors)[None, :]
        return logs if self.log_offsets is None else self.log_offsets[genes] + (logs - logs.mean())

    @functools.cached_property
    def library_sizes(self) -> Floats:
        """edgeR's effective library sizes, without the offsets."""
        return np.asarray(centred(self.size_factors) * np.exp(np.log(self.counts.sum(axis=0)).mean()))

    def log_libraries(self, genes: slice = slice(None)) -> Floats:
        """The offsets of a fit as edgeR has them: one row for all genes, or one for each."""
        logs = np.log(self.library_sizes)[None, :]
        return logs if self.log_offsets is None else self.log_offsets[genes] + logs


def scale(counts: Floats, log_offsets: Floats | None, estimate: Callable[[Floats], Floats]) -> Scaled:
    """Size factors are estimated from the counts with the offsets taken out (Soneson, Love and Robinson 2015)."""
    if log_offsets is None:
        return Scaled(counts, estimate(counts))
    log_offsets = log_offsets - log_offsets.mean(axis=1, keepdims=True)
    return Scaled(counts, estimate(counts * np.exp(-log_offsets)), log_offsets)


def centred(values: Floats) -> Floats:
    """Scaled to a geometric mean of 1."""
    return np.asarray(values / np.exp(np.log(values).mean()))


def tmm_size_factors(counts: Floats) -> Floats:
    """The trimmed mean of M-values (Robinson and Oshlack 2010), against the most typical sample."""
    sizes = counts.sum(axis=0)
    quartiles = _upper_quartiles(counts) / sizes
    if np.median(quartiles) > 0:
        typical = np.abs(quartiles - quartiles.mean()).argmin()
    else:
        typical = np.sqrt(counts).sum(axis=0).argmax()
    reference = np.ascontiguousarray(counts[:, typical])
    log_ratios = parallel_map(lambda sample: _trimmed_log_ratio(sample, reference), counts.T)
    return centred(sizes * np.exp2(log_ratios))


def rle_size_factors(counts: Floats) -> Floats:
    """The median ratio to each gene's geometric mean (Anders and Huber 2010, equation 5), as edgeR takes it."""
    return centred(np.median(np.exp(_log_ratios(counts)), axis=0))


def deseq2_size_factors(counts: Floats) -> Floats:
    """The same as DESeq2 takes it: the median is of the logs, and the result is not centred.

    Where every gene has a zero, the positive counts are used, as by DESeq2's type "poscounts".
    """
    if counts.all(axis=1).any():
        return np.asarray(np.exp(np.median(_log_ratios(counts), axis=0)))
    logs = np.log(np.where(counts > 0, counts, np.nan))
    return centred(np.exp(np.nanmedian(logs - np.nansum(logs, axis=1, keepdims=True) / logs.shape[1], axis=0)))


def upper_quartile_size_factors(counts: Floats) -> Floats:
    """The 75th percentile over the genes that any sample has counts for (Bullard et al. 2010)."""
    quartiles = _upper_quartiles(counts)
    if not quartiles.all():
        raise InputError("A sample's upper quartile is zero. Drop the genes with few counts, or use the method 'tmm'.")
    return centred(quartiles)


def total_size_factors(counts: Floats) -> Floats:
    return centred(counts.sum(axis=0))


# Each gives the numbers that the samples' counts are divided by.
SIZE_FACTORS: dict[str, Callable[[Floats], Floats]] = {
    "tmm": tmm_size_factors,
    "rle": rle_size_factors,
    "upper_quartile": upper_quartile_size_factors,
    "total": total_size_factors,
    "deseq2": deseq2_size_factors,
}


def _upper_quartiles(counts: Floats) -> Floats:
    seen = counts.any(axis=1)
    return np.array(parallel_map(lambda sample: np.quantile(sample[seen], 0.75), counts.T))


def _log_ratios(counts: Floats) -> Floats:
    logs = np.log(counts[counts.all(axis=1)])
    if not logs.size:
        raise InputError("Every gene has a zero in some sample, so there is no median ratio. Use the method 'tmm'.")
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _trimmed_log_ratio(sample: Floats, reference: Floats) -> float:
    sample_size, reference_size = sample.sum(), reference.sum()
    shared = (sample > 0) & (reference > 0)
    sample, reference = sample[shared], reference[shared]
    share, reference_share = sample / sample_size, reference / reference_size
    log_ratio = np.log2(share / reference_share)
    if np.abs(log_ratio).max(initial=0) < 1e-6:
        return 0.0
    kept = _central(log_ratio, 0.3, lambda gene: math.log2(share[gene] / reference_share[gene])) & _central(
        np.log2(share) + np.log2(reference_share),
        0.05,
        lambda gene: math.log2(share[gene]) + math.log2(reference_share[gene]),
    )
    if not kept.any():
        return 0.0
    precision = 1 / (1 / sample[kept] - 1 / sample_size + 1 / reference[kept] - 1 / reference_size)
    return float(np.average(log_ratio[kept], weights=precision))


def _central(values: Floats, trim: float, exactly: Callable[[int], float]) -> Mask:
    """Whether each value's rank is outside the two trimmed tails. Tied values share their mean rank.

    At a cut, the last bit decides what is tied. numpy's logarithm differs there between processors, so those
    values are taken again, `exactly` as the C library and therefore R gives them.
    """
    tail = int(values.size * trim)
    ordered = np.sort(values)
    low, high = ordered[tail], ordered[-1 - tail]
    kept = (values > low) & (values < high)
    for cut in (low, high):
        near = np.flatnonzero((values >= cut - 1e-11) & (values <= cut + 1e-11))
        _, group, tied = np.unique(np.array([*map(exactly, near.tolist())]), return_inverse=True, return_counts=True)
        ranks = np.searchsorted(ordered, cut - 1e-11) + (tied.cumsum() - (tied - 1) / 2)[group]
        kept[near] = (ranks >= tail + 1) & (ranks <= values.size - tail)
    return np.asarray(kept)
