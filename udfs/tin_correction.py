"""Takes out of each sample how its expression depends on transcript integrity (Wang et al. 2016)."""

import numpy as np

from .errors import InputError
from .experiment import Floats
from .local_regression import loess
from .threads import parallel_map

_FEWEST_GENES = 20


def correct_for_tin(counts: Floats, tins: Floats, sample_ids: list[str]) -> Floats:
    """Both matrices are genes by samples. A count whose TIN is 0 stays as it is."""
    if not ((tins >= 0) & (tins <= 100 + 1e-9)).all():
        raise InputError("A TIN is not a number from 0 to 100. Correct the relation that tin := names.")

    def correct(sample: int) -> Floats:
        measured = tins[:, sample] > 0
        tin, logs = tins[measured, sample], np.log2(counts[measured, sample] + 1)
        if tin.size < _FEWEST_GENES or np.unique(tin, return_counts=True)[1].max() > tin.size / 2:
            raise InputError(
                f"The sample '{sample_ids[sample]}' has a TIN for {tin.size} genes, but a curve needs at least "
                f"{_FEWEST_GENES}, most of which differ in it. Check that the TINs name samples and genes as the "
                "counts do, or use another method."
            )
        corrected = counts[:, sample].copy()
        corrected[measured] = np.rint(np.maximum(np.exp2(logs - loess(tin, logs) + np.median(logs)) - 1, 0))
        return corrected

    return np.array(parallel_map(correct, range(len(sample_ids)))).T
