"""The type of a sample sheet's column. Whatever might be a label stays text."""

import re
from collections.abc import Sequence

import pyarrow as pa

from rnaduck.errors import warn
from rnaduck.tables.numbers import THOUSANDS_MARK, number_pattern, separators_pattern
from rnaduck.udfs.columns import from_texts

MISSING = {"na", "n/a", "nan", "null", "-", ".", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}
# 007, a barcode too long for a double, or the well 1E5: programs give an exponent its sign.
_LABEL = re.compile(r"[-+]?0\d.*|\d{16,}|.*[eE]\d+|\+.*|.*[.,]")
_NUMBER = {mark: re.compile(number_pattern(mark), re.ASCII) for mark in THOUSANDS_MARK}


def typed_column(name: str, texts: Sequence[str]) -> pa.Array:
    """Integers, decimals or text, for a column's distinct values. `NA` is missing among numbers, else a word."""
    cells = [None if text.casefold() in MISSING else text.replace("\u2212", "-") for text in texts]
    mark = _decimal_mark(name, [cell for cell in cells if cell])
    if mark is None:
        return from_texts(texts)
    numbers = [cell and re.sub(separators_pattern(mark), "", cell).replace(mark, ".") for cell in cells]
    if all(re.fullmatch(r"-?\d{1,15}", number) for number in numbers if number):
        return from_texts(numbers).cast(pa.int64())
    # 1.1 beside 1.10 are two labels.
    fractions = {number for number in numbers if number and re.fullmatch(r"[1-9]\d*\.\d+", number)}
    if len(set(map(float, fractions))) < len(fractions):
        return from_texts(texts)
    return from_texts(numbers).cast(pa.float64())


def _decimal_mark(name: str, cells: list[str]) -> str | None:
    """None if the cells are not all numbers, written in one way."""
    if not cells or any(map(_LABEL.fullmatch, cells)):
        return None
    misfits = {mark: [cell for cell in cells if not number.match(cell)] for mark, number in _NUMBER.items()}
    mark = min(misfits, key=lambda mark: len(misfits[mark]))
    if misfits[mark]:
        if 2 * len(misfits[mark]) < len(cells):
            warn(f"Column '{name}' was kept as text, because '{misfits[mark][0]}' is not a number like the others.")
        return None
    if not any(misfits.values()) and (doubtful := next((cell for cell in cells if "," in cell), None)):
        warn(
            f"Column '{name}' was kept as text, because the comma in {doubtful} may mark decimals or thousands. "
            "To use it as a number, write it with a decimal point and no thousands separator."
        )
        return None
    return mark
