"""Which genes are degraded in which samples, and which of their fragments survive.

The settings I to IV are those of Xiong et al. (2019). The severities are ours, since the paper's text gives none.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from rnaduck.simulator.genome import Floats, Mask

_DEGRADED_GENES = 0.8
_HALF_POINTS = (0.1, 0.5)

_SHAPES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "lognormal": lambda position, half_point: ndtr(np.log(position.clip(1e-12) / half_point) / 0.5),
    # Breaks at random, after which only the piece with the poly(A) tail is caught.
    "exponential": lambda position, half_point: 0.5 ** ((1 - position) / (1 - half_point)),
    "linear": lambda position, half_point: (position / half_point / 2).clip(max=1),
}


def retention(shape: str, positions: Floats, half_points: Floats) -> Floats:
    """The chance that a fragment survives, by where it starts: from 0 at the 5' end to 1 at the 3' end.

    Half survive at the half point. A half point of 0 stands for no degradation.
    """
    return np.where(half_points > 0, _SHAPES[shape](positions, half_points.clip(1e-12)), 1)


def mean_retention(shape: str, half_points: Floats) -> Floats:
    """The share that survives of fragments that start evenly."""
    positions = (np.arange(200) + 0.5) / 200
    return np.asarray(retention(shape, positions, half_points[:, None]).mean(axis=1))


def draw_half_points(setting: str, genes: int, treated: Mask, random: np.random.Generator) -> Floats:
    """Genes by samples."""
    size = (genes, len(treated))
    half_points = random.uniform(*_HALF_POINTS, size)
    if setting == "II":
        chosen = np.maximum(1, np.round(random.integers(3, 6, (genes, 1)) / 8 * len(treated)))
        degraded = random.random(size).argsort(axis=1) < chosen
    elif setting == "III":
        degraded = treated == (random.random((genes, 1)) < 0.5)
    elif setting == "IV":
        controls = np.count_nonzero(~treated)
        degraded = np.ones(size, np.bool_)
        degraded[:, ~treated] = random.random((genes, controls)).argsort(axis=1) < controls // 2
        centres = np.linspace(0.15, 0.45, len(treated) - controls)
        half_points[:, treated] = random.uniform(centres - 0.1, centres + 0.1, (genes, len(centres)))
    else:
        degraded = np.zeros(size, np.bool_)
    return np.where(degraded & (random.random((genes, 1)) < _DEGRADED_GENES), half_points, 0)
