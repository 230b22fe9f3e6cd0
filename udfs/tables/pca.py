"""The rows of `pca`."""

from ..experiment import Experiment, Table
from ..ordination import check_options, coordinates, most_variable
from .normalized import stabilized


def pca(experiment: Experiment, top: int, dimensions: list[int]) -> Table:
    check_options(top, dimensions, len(experiment.sample_ids))
    experiment.require_counts()
    values = most_variable(stabilized(experiment), top)
    return {"sample_id": experiment.sample_ids, **coordinates(values.T @ values, dimensions)}
