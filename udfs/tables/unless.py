"""A step of `audit` that the study may not allow. A query cannot leave out a step by what its tables hold."""

import importlib
from typing import Any

from ..experiment import Experiment, Table


def unless(experiment: Experiment, obstacle: str | None, function: str, **options: Any) -> Table:
    """The rows of another function of this package, or none if there is an obstacle."""
    if obstacle is not None:
        return {}
    table: Table = getattr(importlib.import_module(f".{function}", __package__), function)(experiment, **options)
    return table
