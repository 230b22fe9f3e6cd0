"""The losses to degradation that `audit` allows for."""

import numpy as np

from ..degradation.runs import Spool
from ..experiment import Experiment, Table


def losses(experiment: Experiment, spool: Spool, possible: bool) -> Table:
    """A query cannot leave out a step by what a study holds, so without coverage this one has no rows."""
    if not possible:
        return {"sample_id": [], "gene_id": [], "log_offset": np.empty(0)}
    from .degnorm import degnorm

    return degnorm(experiment, "decay", spool)
