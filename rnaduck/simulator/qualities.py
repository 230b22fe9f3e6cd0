"""Base qualities like an Illumina instrument's: high, with dips, and falling off towards the read's end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnaduck.simulator.settings import Settings

_POOL_BASES = 2**21
_PHRED = np.array([41, 37, 32, 27, 22, 12, 8], np.uint8)
_DIPS = [0.5, 0.2, 0.12, 0.08, 0.07, 0.03]


class Qualities(NamedTuple):
    """A pool of quality strings that reads draw from, each in the order of the cycles."""

    scores: NDArray[np.uint8]
    hazards: NDArray[np.float32]
    """Running sums of -log(1 - chance of an error), which let one draw jump to a read's next error."""


def draw_qualities(settings: Settings) -> Qualities:
    random, cycles = settings.random("qualities"), settings.read_length
    shape = (_POOL_BASES // cycles, cycles)
    # Clusters differ in how noisy they are, and all get worse as they lose phase.
    noise = random.gamma(1.5, 0.055, (shape[0], 1)) * (0.6 + 1.4 * np.linspace(0, 1, cycles) ** 2)
    dips = random.random(shape) < noise
    levels = np.zeros(shape, np.uint8)
    levels[dips] = 1 + random.choice(len(_DIPS), dips.sum(), p=_DIPS)
    levels[:, :2] = levels[:, :2].clip(min=2)
    levels[:, 2:5] = levels[:, 2:5].clip(min=1)
    hazards = -np.log1p(-(10 ** (_PHRED / -10))).astype(np.float32)
    return Qualities(_PHRED[levels], np.cumsum(hazards[levels], axis=1))
