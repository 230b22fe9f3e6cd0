"""Studies of counts alone."""

import warnings

import numpy as np
import pyarrow as pa

import rnaduck


def counts(groups, *, genes=300, changed=0, seed=0):
    """A column for each letter of `groups`. The first genes are 8 times higher in b, and as many more in c."""
    rng = np.random.default_rng(seed)
    means = np.tile(rng.lognormal(5, 1, (genes, 1)), len(groups))
    means[:changed, np.array(list(groups)) == "b"] *= 8
    means[changed : 2 * changed, np.array(list(groups)) == "c"] *= 8
    return rng.poisson(means * rng.gamma(100, 1 / 100, means.shape))


def inputs(matrix, groups):
    names = [f"s{number}" for number in range(len(groups))]
    return {
        "counts": pa.table(
            {"gene_id": [f"g{n}" for n in range(len(matrix))], **dict(zip(names, matrix.T, strict=True))}
        ),
        "samples": pa.table({"sample": names, "condition": list(groups)}),
    }


def analysed(path, matrix, groups, **options):
    with warnings.catch_warnings(action="ignore", category=rnaduck.RnaduckWarning):
        rnaduck.run(path, **inputs(matrix, groups), **options)
    return path
