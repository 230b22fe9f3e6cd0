"""The door to `rnaduck.spurious`. Its passes read the study and its files, which an array function does not."""

import gc
import importlib
import weakref
from typing import Any

from ..errors import InputError
from ..experiment import Experiment, Table


def spurious(experiment: Experiment, session: int, request: dict[str, Any], **options: Any) -> Table:
    errors, tables = (importlib.import_module(f"rnaduck.{name}") for name in ("errors", "spurious.tables"))
    try:
        table: Table = tables.answer(_connection(session), experiment, **request, **options)
    except errors.RnaduckError as error:
        raise InputError(str(error)) from None
    return table


def _connection(session: int) -> Any:
    """A session is its connection's id, and `register` has left a weak reference to it."""
    references = (found for found in gc.get_objects() if type(found) is weakref.ref)
    return next(target for reference in references if id(target := reference()) == session)
