"""A bulk RNA-seq study in one DuckDB file."""

import importlib
from typing import TYPE_CHECKING, Any

from rnaduck.errors import RnaduckError, RnaduckWarning
from rnaduck.version import __version__

if TYPE_CHECKING:
    from rnaduck.counting import count
    from rnaduck.exporting import export
    from rnaduck.functions import register
    from rnaduck.reporting import write_report
    from rnaduck.resources import using
    from rnaduck.simulator import simulate
    from rnaduck.spurious.training import train
    from rnaduck.study import Study, connect, merge, remove, upgrade
    from rnaduck.workflow import run

__all__ = [
    "RnaduckError",
    "RnaduckWarning",
    "Study",
    "__version__",
    "connect",
    "count",
    "export",
    "merge",
    "register",
    "remove",
    "run",
    "simulate",
    "train",
    "upgrade",
    "using",
    "write_report",
]

# Imported on first use, so that `rnaduck --help` waits for neither DuckDB nor numba.
_HOMES = {
    "Study": "study",
    "connect": "study",
    "count": "counting",
    "export": "exporting",
    "merge": "study",
    "register": "functions",
    "remove": "study",
    "run": "workflow",
    "simulate": "simulator",
    "train": "spurious.training",
    "upgrade": "study",
    "using": "resources",
    "write_report": "reporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rnaduck' has no attribute '{name}'")
    return getattr(importlib.import_module(f"rnaduck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
