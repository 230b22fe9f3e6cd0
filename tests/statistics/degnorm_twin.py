"""DegNorm from its definition: a column for every base, and a full decomposition at every step."""

import numpy as np


def top(matrix):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return values[0] * np.outer(left[:, 0], right[0]), np.abs(left[:, 0])


def over_approximation(depths):
    multipliers = np.zeros_like(depths)
    fit, abundances = top(depths)
    for _ in range(100):
        multipliers = np.maximum(0, multipliers + 0.1 * (depths - fit))
        fit, abundances = top(depths + multipliers)
    return fit, abundances


def index(depths, fit):
    return 1 - depths.sum(axis=1) / (np.maximum(fit, depths).sum(axis=1) + 1)


def gene(depths):
    high = depths[:, depths.max(axis=0) > 0.1 * depths.max() * (1 + 1e-12)]
    bases = high.shape[1]
    if bases < 50 or not high.any(axis=1).all():
        return np.zeros(len(depths)), "too little coverage"
    indices = index(high, over_approximation(high)[0])
    if bases < 200 or indices.min() > 0.2:
        return indices, "no baseline search"
    blocks = np.array([high[:, first : first + 10].mean(axis=1) for first in range(0, bases, 10)]).T
    width = -(-blocks.shape[1] // 20)
    bins = [blocks[:, first : first + width] for first in range(0, blocks.shape[1], width)]
    fit, abundances = over_approximation(blocks)
    while index(blocks, fit).max() > 0.1:
        misfits = (((np.maximum(fit, blocks) - blocks) / (blocks + 1)) ** 2).max(axis=0)
        del bins[np.argmax([misfits[first : first + width].mean() for first in range(0, len(misfits), width)])]
        blocks = np.hstack(bins)
        fit, abundances = over_approximation(blocks)
        if fit.sum(axis=1).min() < 0.01 or len(bins) < 0.3 * bases / 10 / width or blocks.shape[1] < 20 // width:
            break
    if index(blocks, fit).max() >= 0.2:
        return index(blocks, fit), "no baseline found"
    indices = index(high, np.outer(abundances, (high / abundances[:, None]).max(axis=0)))
    return indices, "baseline too low" if indices.max() > 0.9 else "baseline found"


def degnorm(curves, counts):
    """The losses that are corrected for, the adjusted counts and the statuses."""
    intact = [index(depths, top(depths)[0]).max() < 0.1 for depths in curves]
    totals = (counts[intact] if any(intact) else counts).sum(axis=0)
    factors = totals / np.median(totals)
    for _ in range(5):
        losses, statuses = zip(*(gene(depths / factors[:, None]) for depths in curves), strict=True)
        losses = np.clip(losses, 0, 0.9)
        adjusted = counts / factors / (1 - losses)
        factors = factors * adjusted.sum(axis=0) / np.median(adjusted.sum(axis=0))
    return losses, adjusted, list(statuses)
