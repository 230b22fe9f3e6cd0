"""What `audit` needs to know of each sample: how far it moves the fold change."""

from typing import Any

import numpy as np

from ..comparison import plan_comparison
from ..errors import InputError, choose_method, listing
from ..experiment import Experiment, Table
from .de import METHODS


def sample_influence(experiment: Experiment, method: str, fdr: object, **question: Any) -> Table:
    """Each sample's weight in the least-squares log fold change: 1/3 and -1/3 for three against three."""
    if not choose_method(method, METHODS).takes_offsets:
        able = [name for name, other in METHODS.items() if other.takes_offsets]
        raise InputError(f"audit() corrects with offsets, which the method '{method}' cannot use. Use {listing(able)}.")
    if not isinstance(fdr, int | float) or not 0 <= fdr <= 1:
        raise InputError(f"fdr := takes a number from 0 to 1, not {fdr!r}.")
    # The tests give the warnings.
    comparison = plan_comparison(experiment.sheet, experiment.settings, lambda _: None, **question)
    weights = comparison.contrasts[:, 0] @ np.linalg.pinv(comparison.design.matrix)
    return {"sample_id": experiment.sample_ids, "weight": weights.round(9), "method": [method]}
