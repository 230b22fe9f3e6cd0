"""The rows of `sample_weights`."""

import numpy as np

from ..comparison import plan_fit
from ..errors import InputError
from ..experiment import Experiment, Table
from ..linear_model import LinearModel
from ..testing import rows_to_test, scale_rows
from ..voom import voom_with_quality_weights
from .de import METHODS


def sample_weights(experiment: Experiment, variable: str | None, design: str | None, prefilter: bool | None) -> Table:
    plan = plan_fit(experiment.sheet, experiment.settings, experiment.warn, design=design, variable=variable)
    kept = rows_to_test(experiment, plan, METHODS["voom_qw"], prefilter)
    if np.count_nonzero(kept) < 2:
        raise InputError("Fewer than two genes have enough counts to weigh the samples by. Try prefilter := false.")
    scaled, model = scale_rows(experiment, kept, METHODS["voom_qw"]), LinearModel(plan.design.matrix, plan.contrasts)
    return {"sample_id": experiment.sample_ids, "weight": voom_with_quality_weights(scaled, model, experiment.warn)[1]}
