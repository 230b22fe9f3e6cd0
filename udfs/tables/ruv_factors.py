"""The rows of `ruv_factors`."""

from typing import Any

from ..experiment import Experiment, Table
from ..ruv import find_unwanted


def ruv_factors(experiment: Experiment, **options: Any) -> Table:
    factors = find_unwanted(experiment, **options).factors
    return {"sample_id": experiment.sample_ids, **{f"w{n}": factor.copy() for n, factor in enumerate(factors.T, 1)}}
