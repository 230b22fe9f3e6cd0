"""Delimited text as columns of text."""

import codecs
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError
from rnaduck.udfs.columns import from_numpy

HEAD_ROWS = 100
_HEAD_BYTES = 8 << 20
_BLOCK_BYTES = 16 << 20


def split(content: bytes, name: str) -> tuple[list[pa.ChunkedArray], str]:
    """The columns of a file and its separator. Row i of the columns is line i + 1; short lines are padded."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RnaduckError(f"{name}, line {line}: the text is not UTF-8. Save it as CSV UTF-8, or as xlsx.") from None
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\0" in content:
        raise RnaduckError(f"{name} is not a table in UTF-8 text. Save it as CSV UTF-8, or as xlsx.")
    head = list(islice(io.StringIO(content[:_HEAD_BYTES].decode(errors="ignore"), newline=None), HEAD_ROWS))
    separator, width = _dialect([re.sub(r'"[^"]*"', "_", line) for line in head if line.strip()])
    if separator == " ":
        content = re.sub(rb'(?m)("[^"]*")|^ +| +(?=\r?$)|( ) +', rb"\1\2", content)
    try:
        table = _parse(content + b"\n\n", separator, width, name)
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise RnaduckError(
                f"{name} has a line over {_BLOCK_BYTES >> 20} MB, which is the limit, or a quotation that never ends."
            ) from None
        raise RnaduckError(f"{name} cannot be read as a table: {error}") from None
    if b'"' in content:
        _check_quotes(table, separator, width, name)
    return table.columns, separator


def _check_quotes(table: pa.Table, separator: str, width: int, name: str) -> None:
    """A stray quotation mark, such as a ditto mark, takes the lines up to the next one or the end into its cell."""
    for column in table.columns:
        if not any(b"\n" in chunk.buffers()[2].to_pybytes() for chunk in column.chunks):
            continue
        for row, text in enumerate(column.to_pylist()):
            lines = (text or "").count("\n")
            if lines and (row == table.num_rows - 1 or text.count(separator) >= lines * (width - 1)):
                raise _unclosed_quote(name, row + 1)


def _unclosed_quote(name: str, line: int) -> RnaduckError:
    return RnaduckError(f'{name}, line {line}: a quotation mark (") is not closed on its line. Remove or close it.')


def _dialect(lines: list[str]) -> tuple[str, int]:
    """The separator that gives the most lines the same width, and that width."""
    lines = [line for line in lines if not line.startswith("#")] or lines

    def agreement(separator: str) -> tuple[int, int]:
        cells = (line.split(None if separator == " " else separator) for line in lines)
        widths = Counter(width for width in map(len, cells) if width > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    def splits_most(separator: str) -> bool:
        return 2 * sum(separator in line for line in lines) >= len(lines)

    # A tie goes to the first, because decimal commas and featureCounts' semicolons lie within cells.
    separator = max(filter(splits_most, "\t;,|"), key=lambda mark: agreement(mark)[0], default=None)
    if separator is None:
        separator = " " if 2 * agreement(" ")[0] > len(lines) else max("\t;,", key=lambda mark: agreement(mark)[0])
    return separator, agreement(separator)[1]


def _parse(content: bytes, separator: str, width: int, name: str) -> pa.Table:
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def read(text: bytes, columns: int) -> pa.Table:
        names = [str(index) for index in range(columns)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            # Arrow numbers the uneven rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    table = read(content, width)
    if not uneven:
        return table
    rows = uneven.copy()
    for row in rows:
        if row.text.endswith(("\n", "\r")) and row.number == table.num_rows + len(rows):
            raise _unclosed_quote(name, row.number)
    widest = max(width, *(row.actual_columns for row in rows))
    if (widest - width) * table.num_rows > max(len(content), 1 << 20):
        row = max(rows, key=lambda row: row.actual_columns)
        raise RnaduckError(f"{name}, line {row.number}: there are {widest:,} cells where other lines have {width:,}.")
    padded = "".join(row.text + separator * (widest - row.actual_columns) + "\n" for row in rows)
    table = pa.concat_tables([table, read(padded.encode(), widest)], promote_options="default")
    return _interleave(table, np.array([row.number - 1 for row in rows]))


def _interleave(table: pa.Table, places: NDArray[np.int64]) -> pa.Table:
    """Move the table's last rows to the given places."""
    moved = np.zeros(table.num_rows, dtype=bool)
    moved[places] = True
    order = np.empty(table.num_rows, dtype=np.int64)
    order[np.argsort(moved, kind="stable")] = np.arange(table.num_rows)
    return table.take(from_numpy(order))
