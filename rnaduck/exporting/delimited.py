"""CSV and TSV that R's `read.table` reads as they are.

DuckDB's writer would leave `'` and `#` unquoted, which R takes for a quotation and a comment, and would rename columns
that differ only in letter case. Arrow's quotes all text.
"""

import gzip
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rnaduck.errors import RnaduckError
from rnaduck.formulas import FORMULA, NUMBER, REFUSAL


def write_delimited(
    batches: pa.RecordBatchReader, path: Path, separator: str, *, gzipped: bool, verbatim: bool, header: bool = True
) -> None:
    def cells(column: pa.Array) -> pa.Array:
        texts = column.cast(pa.string())
        if not pa.types.is_string(column.type):
            return pc.utf8_upper(texts) if pa.types.is_boolean(column.type) else texts
        if not verbatim:
            _refuse_formulas(texts)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        return pc.if_else(pc.match_substring_regex(texts, f"^$|[{separator}\"'#\r\n]"), quoted, texts)

    with gzip.open(path, "wb", compresslevel=1) if gzipped else path.open("wb") as file:
        if header:
            file.write((separator.join(cells(pa.array(batches.schema.names)).to_pylist()) + "\n").encode())
        for batch in batches:
            _write_lines(file, [cells(column) for column in batch.columns], separator)


def _refuse_formulas(texts: pa.Array) -> None:
    suspects = texts.filter(pc.match_substring_regex(texts, FORMULA))
    if formulas := suspects.filter(pc.invert(pc.match_substring_regex(suspects, NUMBER)))[:1].to_pylist():
        raise RnaduckError(REFUSAL.format(*formulas))


def _write_lines(file: io.BufferedIOBase, columns: list[pa.Array], separator: str) -> None:
    lines = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
    if len(lines):
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        file.write(b"\n")
