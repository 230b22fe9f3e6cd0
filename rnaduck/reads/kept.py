"""Names, bases and tags as columns of text, out of the BAM records that `--keep` carries along."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rnaduck.reads.decode import BASE_COUNT, NAME_LENGTH, OPERATION_COUNT, READ_NAME, tag_end
from rnaduck.reads.rows import Longs
from rnaduck.udfs.columns import from_numpy, from_texts
from rnaduck.udfs.jit import kernel_in_place
from rnaduck.udfs.memory import Bytes, load_u16, load_u32

NAMES, SEQUENCES = "names", "sequences"
SQL_TYPES = ("BIGINT", "DOUBLE", "VARCHAR")  # each can hold the values of those before it

_NUMBERS = {"c": "<i1", "C": "<u1", "s": "<i2", "S": "<u2", "i": "<i4", "I": "<u4", "f": "<f4", "d": "<f8"}
_NO_QUALITY = 0xFF
# Tables from a byte to its letter. SAM allows only printable ASCII.
_LETTERS = np.array([byte if 32 <= byte < 127 else ord("?") for byte in range(256)], np.uint8)
_QUALITIES = np.minimum(np.arange(256) + 33, 126).astype(np.uint8)
_BASES = np.frombuffer(b"=ACMGRSVTWYHKDBN" * 16, np.uint8).copy()


class KeptFields:
    """Makes the columns, and notes the narrowest SQL type that holds each."""

    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = fields
        self._ranks: dict[str, int] = {}

    @property
    def types(self) -> dict[str, str]:
        return {column: SQL_TYPES[rank] for column, rank in self._ranks.items()}

    def columns(self, data: Bytes, records: Longs) -> dict[str, pa.Array]:
        """`records` says where each starts. They have all passed the decoder's checks."""
        name_length = data[records + NAME_LENGTH].astype(np.int64)
        base_count = _numbers(data, records + BASE_COUNT, "<u4").astype(np.int64)
        bases = (
            records + READ_NAME + name_length + 4 * _numbers(data, records + OPERATION_COUNT, "<u2").astype(np.int64)
        )
        qualities = bases + (base_count + 1) // 2
        columns = {}
        if NAMES in self.fields:
            columns["name"] = _spelled(data, records + READ_NAME, name_length - 1, _LETTERS)
        if SEQUENCES in self.fields:
            has_quality = data.take(qualities, mode="clip") != _NO_QUALITY
            columns["sequence"] = _spelled(data, bases, np.where(base_count, base_count, -1), _BASES)
            quality_count = np.where(has_quality & (base_count > 0), base_count, -1)
            columns["quality"] = _spelled(data, qualities, quality_count, _QUALITIES)
        self._ranks |= dict.fromkeys(columns, len(SQL_TYPES) - 1)
        for tag in self.fields:
            if tag not in (NAMES, SEQUENCES):
                starts, stops = qualities + base_count, np.empty(len(records), np.int64)
                _find_tag(data, records, int.from_bytes(tag.encode(), "little"), starts, stops)
                columns[tag] = self._tag_column(tag, data, starts, stops)
        return columns

    def _tag_column(self, tag: str, data: Bytes, starts: Longs, stops: Longs) -> pa.Array:
        kinds = np.where(starts < stops, data.take(starts + 2, mode="clip"), 0)
        present = {chr(kind) for kind in np.unique(kinds) if kind}
        rank = 2 if present - _NUMBERS.keys() else 1 if present & {"f", "d"} else 0
        self._ranks[tag] = max(self._ranks.get(tag, 0), rank)
        is_text = np.isin(kinds, list(b"ZH"))
        lengths = np.where(is_text, stops - starts - 4, np.where(kinds == ord("A"), 1, -1))
        column = _spelled(data, starts + 3, lengths, _LETTERS)
        for kind in present & _NUMBERS.keys():
            numbers = from_numpy(_numbers(data, starts + 3, _NUMBERS[kind]), valid=kinds == ord(kind))
            column = pc.coalesce(column, numbers.cast(column.type))
        if "B" in present:
            places = zip(kinds.tolist(), starts.tolist(), stops.tolist(), strict=True)
            arrays = [_array_text(data[start:stop]) if kind == ord("B") else None for kind, start, stop in places]
            column = pc.coalesce(column, from_texts(arrays))
        return column


def _array_text(tag: Bytes) -> str:
    kind = chr(tag[3])
    return ",".join([kind, *map(str, tag[8:].copy().view(_NUMBERS.get(kind, "<u1")))])


def _numbers(data: Bytes, starts: Longs, dtype: str) -> np.typing.NDArray[np.number]:
    return data.take(starts[:, None] + np.arange(np.dtype(dtype).itemsize), mode="clip").view(dtype)[:, 0]


def _spelled(data: Bytes, starts: Longs, lengths: Longs, letters: Bytes) -> pa.Array:
    """A length of -1 gives NULL."""
    edges = np.concatenate([[0], np.cumsum(np.maximum(lengths, 0))])
    text = np.empty(edges[-1], np.uint8)
    _spell(data, starts, edges, letters, letters is _BASES, text)
    buffers = [from_numpy(lengths >= 0).buffers()[1], pa.py_buffer(edges), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), len(starts), buffers)


@kernel_in_place
def _spell(data: Bytes, starts: Longs, edges: Longs, letters: Bytes, two_to_a_byte: bool, text: Bytes) -> None:
    for row in range(len(starts)):
        for place in range(edges[row + 1] - edges[row]):
            if two_to_a_byte:
                byte = data[starts[row] + place // 2] >> (0 if place % 2 else 4)
            else:
                byte = data[starts[row] + place]
            text[edges[row] + place] = letters[byte]


@kernel_in_place
def _find_tag(data: Bytes, records: Longs, name: int, starts: Longs, stops: Longs) -> None:
    """Moves each start from the record's first tag to the one of this name. It equals its stop if there is none."""
    for row in range(len(records)):
        tag, end = starts[row], records[row] + 4 + load_u32(data, records[row])
        while tag < end and load_u16(data, tag) != name:
            tag = tag_end(data, tag, end)
        starts[row], stops[row] = tag, tag_end(data, tag, end) if tag < end else tag
