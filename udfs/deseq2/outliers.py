"""Cook's distances: how far one count moves its gene's coefficients."""

import numpy as np
from scipy import special

from ..experiment import Floats, Mask
from .fitting import Model

FEWEST_TO_JUDGE = 3  # replicates
FEWEST_TO_REPLACE = 7
_MIN_DISPERSION = 0.04


def cutoff(model: Model) -> float:
    return float(special.fdtri(model.design.shape[1], model.residual_df, 0.99))


def cooks_distances(model: Model, counts: Floats, factors: Floats, means: Floats, hat_values: Floats) -> Floats:
    """With a robust dispersion, since an outlier inflates the fitted one and so would hide itself."""
    normalised = counts / factors
    cells = np.unique(model.cells[model.replicates >= FEWEST_TO_JUDGE])
    variances = np.max([_robust_variance(normalised[model.cells == cell]) for cell in cells], axis=0)
    mean = normalised.mean(axis=0)
    dispersions = np.maximum((variances - mean) / np.square(mean), _MIN_DISPERSION)
    spare = np.maximum(1 - hat_values, 1e-12)
    distances = np.square((counts - means) / spare) * hat_values / (means * (1 + dispersions * means))
    return np.asarray(distances / model.design.shape[1])


def replaced(counts: Floats, factors: Floats, outlying: Mask) -> Floats:
    """Outlying counts become what the gene's trimmed mean over all samples predicts."""
    return np.where(outlying, np.floor(_trimmed_mean((counts / factors).T, 0.2) * factors), counts)


def among_the_highest(counts: Floats, distances: Floats) -> Mask:
    """Whether fewer than three counts exceed the most outlying one. Two groups excuse any other outlier."""
    outlier = np.take_along_axis(counts, distances.argmax(axis=0)[None], axis=0)
    return np.asarray((counts > outlier).sum(axis=0) < 3)


def _robust_variance(values: Floats) -> Floats:
    """The trimmed mean square around the trimmed mean, scaled to be about unbiased for normal values."""
    trim, correction = (1 / 3, 2.04) if len(values) <= 3 else (1 / 4, 1.86) if len(values) <= 23 else (1 / 8, 1.51)
    return correction * _trimmed_mean(np.square(values - _trimmed_mean(values.T, trim)).T, trim)


def _trimmed_mean(rows: Floats, trim: float) -> Floats:
    ordered = np.array(rows, order="C")
    ordered.sort()
    tail = int(ordered.shape[1] * trim)
    return np.asarray(ordered[:, tail : ordered.shape[1] - tail].mean(axis=1))
