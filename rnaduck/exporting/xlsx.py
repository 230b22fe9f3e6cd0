"""A workbook of one sheet, in which text is always text: never a formula, a link, a date or a number."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from rnaduck.errors import RnaduckError
from rnaduck.extras import import_extra

# Excel's limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _LARGEST_WHOLE = 1_048_576, 16_384, 32_767, 10**15
_WAY_OUT = "Export to .parquet or .tsv instead."


def write_xlsx(batches: pa.RecordBatchReader, path: Path, title: str) -> None:
    xlsxwriter = import_extra("xlsxwriter", "export", "Writing xlsx")
    names, fitting = batches.schema.names, _within_limits(batches)
    with _workbook(xlsxwriter, path) as workbook:
        sheet = workbook.add_worksheet(title if re.fullmatch(r"\w{1,31}", title) else "query")
        sheet.freeze_panes(1, 1)
        # Formatted as text, a cell stays text when it is edited.
        as_text, as_heading = (workbook.add_format({"num_format": "@", "bold": bold}) for bold in (False, True))
        for place, name in enumerate(names):
            sheet.set_column(place, place, min(40, max(len(name) + 2, 12 if place else 20)))
            _write_text(sheet, 0, place, name, as_heading)
        row = 0
        for batch in fitting:
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                row += 1
                for place, value in enumerate(values):
                    kind = type(value)
                    if (kind is int and abs(value) < _LARGEST_WHOLE) or (kind is float and math.isfinite(value)):
                        sheet.write_number(row, place, value)
                    elif kind is bool:
                        sheet.write_boolean(row, place, value)
                    elif value is not None:
                        _write_text(sheet, row, place, str(value), as_text)
        sheet.autofilter(0, 0, row, len(names) - 1)


@contextlib.contextmanager
def _workbook(xlsxwriter: Any, path: Path) -> Iterator[Any]:
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, options) as workbook:
            yield workbook
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from None


def _within_limits(batches: pa.RecordBatchReader) -> list[pa.RecordBatch]:
    """All rows are fetched first, so that a refusal does not wait for the slow writing."""
    if len(batches.schema) > _MOST_COLUMNS:
        raise RnaduckError(f"A spreadsheet holds at most {_MOST_COLUMNS:,} columns. {_WAY_OUT}")
    fetched, rows = [], 1
    for batch in batches:
        fetched.append(batch)
        rows += batch.num_rows
        if rows > _MOST_ROWS:
            raise RnaduckError(f"A spreadsheet holds at most {_MOST_ROWS:,} rows. {_WAY_OUT}")
    return fetched


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > _LONGEST_TEXT:
        raise RnaduckError(f"Row {row + 1} has a text of over {_LONGEST_TEXT:,} characters, a cell's most. {_WAY_OUT}")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
