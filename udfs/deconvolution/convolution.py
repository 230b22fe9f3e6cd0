"""The probability of a count that is the sum of two independent negative binomials."""

from typing import NamedTuple

import numpy as np

from ..experiment import Floats


class Convolution(NamedTuple):
    """Apart from the first, each has the two sources along its first axis."""

    log_probability: Floats
    by_log_mean: Floats  # its derivatives
    by_log_dispersion: Floats
    level: Floats  # a source's expected level in this sample, given the count, over its mean level


def convolve(counts: Floats, means: Floats, dispersions: Floats) -> Convolution:
    """The saddlepoint approximation (Daniels 1954), which expands the sum around its largest term.

    `means` and `dispersions` have the two sources along their first axis. Both are tilted by one factor until their
    means add up to the count, which is a quadratic equation.
    """
    counts = np.maximum(counts, 1e-9)
    shapes, excess = 1 / dispersions, dispersions * means
    odds = excess / (1 + excess)
    first, second = odds * (counts + shapes)
    root = np.sqrt((first - second) ** 2 + 4 * odds[0] * odds[1] * shapes[0] * shapes[1])
    tilt = 2 * counts / (first + second + root)

    pull = means * (tilt - 1)
    level = 1 / (1 - dispersions * pull)
    tilted = means * tilt * level
    squares = dispersions * tilted**2
    variances, slopes = tilted + squares, 1 + 2 * dispersions * tilted
    variance = variances[0] + variances[1]
    # As in Gosper's form of Stirling's formula, the constant makes it exact at a count of 0.
    width = variance + 1 / (2 * np.pi)
    cumulants = shapes * np.log(level)
    log_probability = cumulants[0] + cumulants[1] - counts * np.log(tilt) - np.log(2 * np.pi * width) / 2

    widening = (slopes - (slopes[0] * variances[0] + slopes[1] * variances[1]) / variance) * tilted / (2 * width)
    by_log_mean = (pull - widening) * level
    by_log_dispersion = pull * level - cumulants - widening * (level - 1) - squares / (2 * width)
    return Convolution(log_probability, by_log_mean, by_log_dispersion, level)
