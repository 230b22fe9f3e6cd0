"""How numerical methods refuse their input."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Choice = TypeVar("Choice")


class InputError(ValueError):
    """The counts, the sheet or an argument cannot be used. The message names the cause and the way out."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, as in `'a', 'b' and 3 more`."""
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def choose_method(name: object, methods: Mapping[str, Choice]) -> Choice:
    if str(name).lower() not in methods:
        raise InputError(f"There is no method '{name}'. The methods are {listing(methods)}.")
    return methods[str(name).lower()]
