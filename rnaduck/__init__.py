"""A bulk RNA-seq study in one DuckDB file."""

from rnaduck.errors import RnaduckError, RnaduckWarning
from rnaduck.version import __version__

__all__ = ["RnaduckError", "RnaduckWarning", "__version__"]
