"""The type of a sample sheet's column. Whatever might be a label stays text."""

import re
from collections.abc import Sequence

import pyarrow as pa

from rnaduck.errors import warn
from rnaduck.tables.arrays import from_texts

_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")
# An exponent needs its sign: `1e-05` is how programs write a number, and `1E5` is a well or a clone.
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]{0,14})([.,][0-9]+)?|\.[0-9]+)([eE][-+][0-9]{1,2})?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


def typed_column(name: str, texts: Sequence[str | None]) -> pa.Array:
    """Integers, decimals or text. `NA` is missing among numbers, and a word among words."""
    numbers = [None if text is None or text.casefold() in _MISSING else text.replace("\u2212", "-") for text in texts]
    distinct = {number for number in numbers if number is not None}
    if not distinct or not all(map(_DECIMAL.fullmatch, distinct)):
        return from_texts(texts)
    if all(map(_WHOLE.fullmatch, distinct)):
        return from_texts(numbers).cast(pa.int64())
    with_comma = sorted(number for number in distinct if "," in number)
    if with_comma and all(map(_THOUSANDS.fullmatch, with_comma)):
        warn(
            f"Column '{name}' was kept as text, because the comma in {with_comma[0]} may mark decimals or thousands. "
            "To use it as a number, write it with a decimal point and no thousands separator."
        )
        return from_texts(texts)
    # 1.1 beside 1.10 are two labels.
    fractions = {number.replace(",", ".") for number in distinct if re.fullmatch(r"[1-9][0-9]*[.,][0-9]+", number)}
    if len(set(map(float, fractions))) < len(fractions):
        return from_texts(texts)
    return from_texts([number and number.replace(",", ".") for number in numbers]).cast(pa.float64())
