"""The rows of `design_matrix`."""

from ..comparison import choose_formula
from ..design import Design
from ..experiment import Experiment, Table


def design_matrix(experiment: Experiment, design: str | None, variable: str | None) -> Table:
    formula = choose_formula(experiment.sheet, experiment.settings, experiment.warn, design, variable)
    fitted = Design(formula, experiment.sheet, None, experiment.warn)
    return {
        "sample_id": [sample for sample in experiment.sample_ids for _ in fitted.coefficients],
        "coefficient": fitted.coefficients * len(experiment.sample_ids),
        "value": fitted.matrix.ravel(),
    }
