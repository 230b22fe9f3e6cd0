"""A table as people save it: its header found, and its titles, empty rows and empty columns set aside."""

import gzip
import io
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables import delimited
from rnaduck.tables.names import key
from rnaduck.udfs.columns import from_numpy

# A path, or a Polars, pandas or Arrow frame; those libraries are not imported to name their types.
Source: TypeAlias = str | os.PathLike[str] | Any

MAX_COLUMNS = 50_000
_SPREADSHEET_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Grid:
    """Columns under their headings. They are text, unless they come from a frame or Parquet (`typed`)."""

    name: str
    headings: list[str]
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]
    separator: str = ""
    typed: bool = False

    def where(self, row: int) -> str:
        return f"{self.name}, {self.line(row)}"

    def line(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def texts(self, column: int) -> list[str]:
        """A column's cells, trimmed. A missing value is the empty text."""
        texts = _texts(self.as_text(column))
        if pa.types.is_floating(self.columns[column].type):
            return ["" if text == "nan" else text for text in texts]
        return texts

    def as_text(self, column: int) -> pa.ChunkedArray:
        try:
            return self.columns[column].cast(pa.string())
        except pa.ArrowException:
            raise RnaduckError(
                f"{self.name}: column '{self.headings[column]}' holds {self.columns[column].type}, not text or numbers."
            ) from None

    def find(self, *aliases: str) -> int | None:
        """The column that has the first of these keys."""
        keys = [key(heading) for heading in self.headings]
        return next((keys.index(alias) for alias in aliases if alias in keys), None)

    def take(self, rows: NDArray[np.int64]) -> "Grid":
        """These rows, given in increasing order."""
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            columns = [column.slice(rows[0], len(rows)) for column in self.columns]
        else:
            indices = from_numpy(rows)
            columns = [column.take(indices) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])


def read_grid(source: Source, what: str, landmarks: Collection[str] | None, max_bytes: int) -> Grid:
    """Read a file or frame. `landmarks` are keys of headings that mark the header; None means that it has none."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        grid = _from_content(_content(Path(source), what, max_bytes), name, landmarks)
    else:
        grid = _from_table(_frame_as_table(source, what), f"the {what}")
    if len(grid.columns) > MAX_COLUMNS:
        raise RnaduckError(f"{grid.name} has {len(grid.columns):,} columns; the limit is {MAX_COLUMNS:,}.")
    grid = _without_empty_rows(grid)
    if not len(grid.lines):
        raise RnaduckError(f"{grid.name} has no rows of data.")
    used = [index for index, heading in enumerate(grid.headings) if heading or any(grid.texts(index))]
    return replace(grid, headings=[grid.headings[i] for i in used], columns=[grid.columns[i] for i in used])


def uncompressed(file: io.BufferedReader) -> io.BufferedIOBase:
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def _content(path: Path, what: str, max_bytes: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            stream = uncompressed(file)
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            content = bytearray()
            while not too_large and (block := stream.read(1 << 24)):
                content += block
                too_large = len(content) > max_bytes
    except (OSError, EOFError, zlib.error) as error:
        raise RnaduckError(f"Cannot read the {what} {path}: {getattr(error, 'strerror', None) or error}.") from None
    if too_large:
        raise RnaduckError(f"{path} is too large for a {what}: the limit is {max_bytes >> 20:,} MB, uncompressed.")
    return bytes(content)


def _from_content(content: bytes, name: str, landmarks: Collection[str] | None) -> Grid:
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _from_parquet(content, name)
    if content.startswith(_SPREADSHEET_MAGIC):
        return _from_workbook(content, name, landmarks)
    columns, separator = delimited.split(content, name)
    return _under_header(columns, name, landmarks, separator)


def _from_parquet(content: bytes, name: str) -> Grid:
    import pyarrow.parquet

    try:
        return _from_table(pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read(), name)
    except (pa.ArrowException, OSError) as error:
        raise RnaduckError(f"{name} cannot be read as Parquet: {error}") from None


def _from_workbook(content: bytes, name: str, landmarks: Collection[str] | None) -> Grid:
    import fastexcel

    def worksheets() -> Iterator[tuple[str, Grid]]:
        workbook = fastexcel.read_excel(content)
        for title in workbook.sheet_names:
            sheet = workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                yield title, _under_header(pa.table(sheet.to_arrow()).columns, name, landmarks, "")

    try:
        sheets = list(worksheets())
    except fastexcel.FastExcelError as error:
        raise RnaduckError(f"{name} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    if not sheets:
        raise RnaduckError(f"{name} has no rows of data.")
    fitting = [(title, grid) for title, grid in sheets if grid.find(*landmarks or ()) is not None] or sheets
    title, grid = fitting[0]
    if len(fitting) > 1:
        warn(f"{name} has several worksheets that could be meant; the first, '{title}', was read.")
    return grid


def _frame_as_table(frame: Any, what: str) -> pa.Table:
    library = type(frame).__module__.partition(".")[0]
    try:
        if library == "pandas":
            # Columns of Python objects may mix numbers and text.
            mixed = {column: "string" for column, kind in frame.dtypes.items() if kind == "object"}
            named = frame.index.name is not None or frame.index.dtype.kind != "i"
            return pa.Table.from_pandas(frame.astype(mixed), preserve_index=named)
        if library == "polars":
            return frame.lazy().collect().to_arrow()
        return pa.table(frame)
    except (AttributeError, TypeError, ValueError, pa.ArrowException) as error:
        raise RnaduckError(
            f"The {what} must be a path, or a Polars, pandas or Arrow table. This {type(frame).__name__} "
            f"cannot be read as one: {error}"
        ) from None


def _from_table(table: pa.Table, name: str) -> Grid:
    # pandas puts its index last, and it belongs first, as row names do in a file.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    pairs = sorted(zip(table.column_names, table.columns, strict=True), key=lambda pair: pair[0] not in index)
    headings = ["" if heading.startswith("__index_level_") else heading.strip() for heading, _ in pairs]
    columns = [column.cast(pa.string()) if pa.types.is_string_view(column.type) else column for _, column in pairs]
    return Grid(name, headings, columns, np.arange(1, table.num_rows + 1), typed=True)


def _texts(column: pa.ChunkedArray) -> list[str]:
    return [_trimmed(text) if text else "" for text in column.to_pylist()]


def _trimmed(text: str) -> str:
    text = text.strip().strip("\ufeff\u200b")
    # After `, ` a quotation mark is no longer at the start of its cell, so the parser leaves it in.
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1] else text


def _under_header(columns: list[pa.ChunkedArray], name: str, landmarks: Collection[str] | None, separator: str) -> Grid:
    grid = Grid(name, [""] * len(columns), columns, np.arange(1, len(columns[0]) + 1), separator)
    if landmarks is None or len(columns) > MAX_COLUMNS:
        return grid
    head = list(zip(*(_texts(column[: delimited.HEAD_ROWS]) for column in columns), strict=True))
    at = _header_row(head, landmarks)
    headings = list(head[at])
    if separator and _lacks_first_heading(headings, [row for row in head[at + 1 :] if row[0]], landmarks):
        headings = ["", *headings[:-1]]
    return replace(grid, headings=headings).take(np.arange(at + 1, len(grid.lines)))


def _lacks_first_heading(headings: list[str], rows: list[tuple[str, ...]], landmarks: Collection[str]) -> bool:
    """R's write.table gives no heading to the row names, so its header is one cell short."""
    if not rows or not headings[0] or headings[-1]:
        return False
    after_last = max(column for column, heading in enumerate(headings) if heading) + 1
    if 2 * sum(bool(row[after_last]) for row in rows) < len(rows):
        return False
    if not any(key(heading) in landmarks for heading in headings):
        return True
    # The ids have a heading, so the extra cell may be a stray one at the end. Row names would number or repeat them.
    return are_row_numbers([row[0] for row in rows]) or all(row[0] in row[1:] for row in rows)


def are_row_numbers(texts: Sequence[str]) -> bool:
    return len(texts) > 1 and any(all(text == str(row) for row, text in enumerate(texts, first)) for first in (0, 1))


def _header_row(head: list[tuple[str, ...]], landmarks: Collection[str]) -> int:
    """The first row about as full as the data, unless a landmark shows that the header is another."""
    filled = [sum(map(bool, row)) for row in head]
    usual = max(Counter(filter(None, filled)).items(), key=lambda pair: pair[::-1], default=(1, 0))[0]
    enough = max(usual - 1, min(usual, 2))
    full = (at for at, row in enumerate(head) if filled[at] >= enough and not row[0].startswith("# "))
    first = next(full, 0)
    for at, row in enumerate(head):
        if filled[at] >= min(enough, 2) and any(key(cell) in landmarks for cell in row[:50]):
            words = sum(any(map(str.isalpha, cell)) for cell in row)
            if at == first or (words > 1 and 2 * filled[at] > usual):
                return at
    return first


def _without_empty_rows(grid: Grid) -> Grid:
    """Drop the rows that are empty or hold only a `#` comment, and repeats of the header."""
    if not grid.columns or not len(grid.lines):
        return replace(grid, lines=grid.lines[:0])
    first = grid.texts(0)
    rows = [row for row, text in enumerate(first) if not text or text[0] == "#" or text == grid.headings[0]]
    if not rows:
        return grid
    doubtful = grid.take(np.array(rows))
    cells = zip(*map(doubtful.texts, range(len(grid.columns))), strict=True)
    kept = np.ones(len(first), dtype=bool)
    for row, line in zip(rows, cells, strict=True):
        comment = line[0].startswith("# ") or (len(line) > 1 and line[0].startswith("#") and not any(line[1:]))
        kept[row] = any(line) and list(line) != grid.headings and (grid.typed or not comment)
    return grid.take(np.flatnonzero(kept))
