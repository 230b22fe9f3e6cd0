"""The numbers in a matrix, whichever marks they are written with."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError
from rnaduck.tables.grid import Grid
from rnaduck.udfs.columns import to_numpy

# A whole table keeps to one convention: 1,234.5 or 1.234,5.
THOUSANDS_MARK = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u202f\u2019"


def read_numbers(grid: Grid, columns: Sequence[int], labels: Sequence[str]) -> NDArray[np.float64]:
    """Rows by columns of finite numbers, column-major. `labels` name the rows in messages."""
    values = np.empty((len(grid.lines), len(columns)), order="F")
    plain = all(_fill(values[:, place], grid.columns[column]) for place, column in enumerate(columns))
    if not plain or _points_may_mark_thousands(grid, values):
        _read_marked(grid, columns, labels, values, plain)
    for place, column in enumerate(columns):
        if not np.isfinite(values[:, place]).all():
            _refuse(grid, int(np.argmin(np.isfinite(values[:, place]))), column, labels)
    return values


def is_number(text: str) -> bool:
    return any(map(str.isdigit, text)) and not text.strip("0123456789.,+-eE" + _SPACERS)


def _fill(target: NDArray[np.float64], column: pa.ChunkedArray) -> bool:
    if column.null_count or pa.types.is_boolean(column.type):
        return False
    try:
        target[:] = to_numpy(column.cast(pa.float64()))
    except pa.ArrowException:
        return False
    return True


def _points_may_mark_thousands(grid: Grid, values: NDArray[np.float64]) -> bool:
    """Read as decimals, counts such as 1.234 leave nothing at 1000 or above. In a short table that says little."""
    return bool((grid.separator == ";" or (grid.separator and len(values) >= 100)) and values.max() < 1000)


def _read_marked(
    grid: Grid, columns: Sequence[int], labels: Sequence[str], values: NDArray[np.float64], plain: bool
) -> None:
    import pyarrow.compute as pc

    def cells(column: int) -> pa.ChunkedArray:
        return pc.utf8_trim(grid.as_text(column), characters=' \t\u00a0"')

    def first_row(column: int, pattern: str, matching: bool) -> int | None:
        matches = pc.match_substring_regex(cells(column), pattern)
        wanted = matches if matching else pc.or_kleene(pc.invert(matches), pc.is_null(matches))
        return int(pc.indices_nonzero(wanted)[0].as_py()) if pc.any(wanted).as_py() else None

    def first_cell(pattern: str, matching: bool) -> tuple[int, int] | None:
        rows = ((first_row(column, pattern, matching), column) for column in columns)
        return next(((row, column) for row, column in rows if row is not None), None)

    misfits = {mark: first_cell(number_pattern(mark), matching=False) for mark in THOUSANDS_MARK}
    fitting = [mark for mark, misfit in misfits.items() if misfit is None]
    if not fitting:
        # The convention that holds for longer is the table's own.
        row, column = max((misfit for misfit in misfits.values() if misfit), key=lambda misfit: misfit[::-1])
        _refuse(grid, row, column, labels)
    if len(fitting) == 2 and (marked := first_cell("[.,]", matching=True)):
        row, column = marked
        raise RnaduckError(
            f"{grid.where(row)}: the mark in '{grid.texts(column)[row]}' may set off thousands or decimals, and no "
            "other value tells which. Save the table without thousands separators, or as xlsx."
        )
    if plain:
        return
    decimal_mark = fitting[0]
    for place, column in enumerate(columns):
        digits = pc.replace_substring_regex(cells(column), separators_pattern(decimal_mark), "")
        values[:, place] = to_numpy(pc.replace_substring(digits, decimal_mark, ".").cast(pa.float64()))


def separators_pattern(decimal_mark: str) -> str:
    return f"[{THOUSANDS_MARK[decimal_mark]}{_SPACERS}]"


def number_pattern(decimal_mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({separators_pattern(decimal_mark)}\d{{3}})+)"
    return rf"^[-+]?({whole}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][-+]?\d{{1,3}})?$"


def _refuse(grid: Grid, row: int, column: int, labels: Sequence[str]) -> NoReturn:
    text, heading = grid.texts(column)[row], grid.headings[column] or f"number {column + 1}"
    found = "is empty" if not text else f"is '{text[:60]}'"
    if is_number(text):
        advice = "Write all numbers in one way, with a decimal point and no thousands separator."
    else:
        advice = "Every cell needs a number: write 0 where nothing was counted, or remove the row."
    raise RnaduckError(f"{grid.where(row)}: the value of '{labels[row][:60]}' in column '{heading}' {found}. {advice}")
