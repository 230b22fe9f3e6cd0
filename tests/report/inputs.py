"""Studies of counts alone."""

import numpy as np
import pyarrow as pa


def counts(groups, *, genes=300, changed=0, seed=0):
    """A column for each letter of `groups`. The first genes are 8 times higher in b."""
    rng = np.random.default_rng(seed)
    means = np.tile(rng.lognormal(5, 1, (genes, 1)), len(groups))
    means[:changed, np.array(list(groups)) == "b"] *= 8
    return rng.poisson(means * rng.gamma(100, 1 / 100, means.shape))


def inputs(matrix, groups):
    names = [f"s{number}" for number in range(len(groups))]
    return {
        "counts": pa.table(
            {"gene_id": [f"g{n}" for n in range(len(matrix))], **dict(zip(names, matrix.T, strict=True))}
        ),
        "samples": pa.table({"sample": names, "condition": list(groups)}),
    }
