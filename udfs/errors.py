"""How numerical methods refuse their input."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Choice = TypeVar("Choice")


class InputError(ValueError):
    """The counts, the sheet or an argument cannot be used. The message names the cause and the way out."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, as in `'a', 'b' and 3 more`."""
    return unquoted((f"'{name}'" for name in names), most)


def unquoted(items: Iterable[object], most: int = 10) -> str:
    """The same without quotation marks."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def choose_method(name: object, methods: Mapping[str, Choice]) -> Choice:
    if str(name).lower() not in methods:
        raise InputError(f"There is no method '{name}'. The methods are {listing(methods)}.")
    return methods[str(name).lower()]
