"""Packages that few users need, and that are therefore installed only on request."""

import importlib
from typing import Any

from rnaduck.errors import RnaduckError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """The module; or else a message that begins with `purpose`, and names the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise RnaduckError(
            f"{purpose} needs the package {error.name}. Install it with: pip install 'rnaduck[{extra}]'"
        ) from None
