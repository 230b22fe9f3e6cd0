"""The mixture model of Holloway et al. (2006): log2(p X + (1 - p) Y) plus noise, for each gene's abundances X and Y."""

from typing import NamedTuple

import numpy as np

from ..experiment import Floats

_LOG_2 = np.log(2)
_STEPS, _RIDGE = 4, 1e-6  # limma's
_HALVINGS = 36
_FAR = 40.0  # a log2 ratio that no pure sample shows


class MixtureFit(NamedTuple):
    """One value for each gene."""

    a: Floats  # log2(X Y) / 2
    m: Floats  # log2(X / Y)
    stdev: Floats  # of the residuals, in log2; NaN with two samples
    bounded: Floats  # 1 where the best m lies beyond its bound


class _Levels:
    """The samples of one proportion count only by their number and their mean. Logs are natural, genes are columns."""

    def __init__(self, logs: Floats, proportions: Floats) -> None:
        shares, level, sizes = np.unique(proportions, return_inverse=True, return_counts=True)
        self.shares, self.weights = shares[:, None], sizes / sizes.sum()
        self.means = (np.eye(sizes.size)[level] / sizes).T @ logs
        self.scatter = np.square(logs - self.means[level]).sum(axis=0)

    def linearise(self, log_ratios: Floats) -> tuple[Floats, Floats, Floats]:
        """The best log Y, the residuals, and the slopes of the fitted values by log ratio, centred."""
        first = self.shares * np.exp(log_ratios)
        total = first + (1 - self.shares)
        residuals, slopes = self.means - np.log(total), first / total
        base = self.weights @ residuals
        return base, residuals - base, slopes - self.weights @ slopes


def fit_titration(log_cpm: Floats, proportions: Floats, detectable: float) -> MixtureFit:
    """`log_cpm` is genes by samples. With both pure sources among the samples, this is limma's fitmixture.

    Without one, its abundance is extrapolated, and the best fit may be none at all. It is then held to `detectable`,
    the log2 CPM that a pure sample with no reads would have shown.
    """
    levels = _Levels(log_cpm.T * _LOG_2, proportions)
    lacks_first, lacks_second = proportions.max() < 1, proportions.min() > 0
    if lacks_first or lacks_second:
        room = np.maximum(levels.means.max(axis=0) / _LOG_2 - detectable, 1)
        low = -np.where(lacks_first, room - np.log2(1 - proportions.min()), _FAR) * _LOG_2
        high = np.where(lacks_second, room - np.log2(proportions.max()), _FAR) * _LOG_2
        log_ratios = _bisect(levels, low, high)
        bounded = np.minimum(log_ratios - low, high - log_ratios) < 1e-6
    else:
        log_ratios, bounded = _gauss_newton(levels, log_cpm, proportions), np.zeros(len(log_cpm), np.bool_)
    base, residuals, _ = levels.linearise(log_ratios)
    squares = levels.scatter + proportions.size * (levels.weights @ residuals**2)
    stdev = np.sqrt(squares / (proportions.size - 2 or np.nan))
    return MixtureFit((base + log_ratios / 2) / _LOG_2, log_ratios / _LOG_2, stdev / _LOG_2, bounded.astype(np.float64))


def _gauss_newton(levels: _Levels, log_cpm: Floats, proportions: Floats) -> Floats:
    linear = np.linalg.pinv(np.column_stack([proportions, 1 - proportions])) @ np.exp2(log_cpm.T)
    first, second = np.maximum(linear, 1)
    log_ratios: Floats = np.log(first / second)
    for _ in range(_STEPS):
        _, residuals, slopes = levels.linearise(log_ratios)
        log_ratios += levels.weights @ (slopes * residuals) / (_RIDGE + levels.weights @ slopes**2)
    return log_ratios


def _bisect(levels: _Levels, low: Floats, high: Floats) -> Floats:
    """Where the fit stops improving. Far out the curve is flat, and Gauss-Newton steps fly off."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        _, residuals, slopes = levels.linearise(middle)
        rising = levels.weights @ (slopes * residuals) > 0
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return (low + high) / 2
