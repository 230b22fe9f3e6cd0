"""Running the scanner over a file, and the rows that it yields."""

import contextlib
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rnaduck.annotation import scanner, vocabulary
from rnaduck.annotation.layout import LINE_TOO_LONG, Layout, detect_layout
from rnaduck.annotation.scanner import BATCH_ROWS, LINE_LIMIT
from rnaduck.annotation.search import PADDING
from rnaduck.annotation.strings import Codes, Longs, StringPool
from rnaduck.annotation.text import BLOCK, Checksum, read_blocks
from rnaduck.errors import RnaduckError

_ENDS_IN_A_KEY = re.compile(rb"\A[^#].*(?:\t|; ?)[A-Za-z_]+ ?\Z")
_GTF_IDS = {"gene_id", "transcript_id"}


@dataclass(frozen=True)
class Request:
    """What the caller wants of the file."""

    format: str | None
    feature_types: tuple[str, ...] | None
    gene_attribute: str | None
    extra_attributes: tuple[str, ...]
    details: bool


@dataclass(frozen=True)
class Rows:
    """The lines that matter, as columns of codes. An exon with several parents has a row for each."""

    name: str
    is_saf: bool
    strings: StringPool
    line: Codes
    type: Codes
    chrom: Codes
    start: Codes
    stop: Codes
    strand: Codes
    other_attributes: Codes
    # Only the keys that the file uses.
    attributes: dict[str, Codes]
    checksum: str

    def value(self, rows: Codes, *keys: str) -> Codes:
        """For each row, the value of the first of these keys that it has. Row -1 has none."""
        values = np.zeros(len(rows), np.int32)
        for key in reversed(keys):
            if key in self.attributes:
                found = self.attributes[key][rows]
                values = np.where(found != 0, found, values) if values.any() else found
        values[rows < 0] = 0
        return values

    def where(self, row: int) -> str:
        return f"{self.name}, line {self.line[row]}"


def read_rows(path: Path, request: Request, threads: int) -> Rows:
    checksum = Checksum()
    with contextlib.closing(read_blocks(path, checksum, threads)) as blocks:
        layout, first_records = detect_layout(str(path), blocks, request.format)
        reader = _Reader(str(path), layout, request)
        # The scanner looks one byte past the end of a line, and the last line may lack its end.
        for block in itertools.chain([first_records], blocks):
            reader.feed(block)
        unfinished = reader.text[reader.state[scanner.POSITION] : reader.filled].tobytes()
        reader.feed(b"\n\n")
    if not unfinished.endswith((b"\n", b"\r")) and unfinished.count(b'"') % 2 and not unfinished.startswith(b"#"):
        raise RnaduckError(f"{path} is cut short: its last line ends inside a quotation. Download or copy it again.")
    if not layout.is_saf and _ENDS_IN_A_KEY.search(unfinished):
        raise RnaduckError(f"{path} is cut short: its last line ends in the name of an attribute. Copy it again.")
    return reader.finish(str(checksum))


class _Reader:
    """Holds the scanner's buffers, and serves it whenever it returns."""

    def __init__(self, name: str, layout: Layout, request: Request) -> None:
        self.name, self.layout, self.strings = name, layout, StringPool()
        asked = [*filter(None, [request.gene_attribute]), *request.extra_attributes]
        needed = _GTF_IDS.union(asked)
        labels = vocabulary.LABEL_KEYS if request.details else ()
        self.keys = list(dict.fromkeys([*vocabulary.LINK_KEYS, *asked, *labels]))
        self.vocabulary = self._encode_vocabulary(request, needed)
        width = scanner.GENE_ID + len(self.keys)

        self.state = np.zeros(scanner.STATE_SIZE, np.int64)
        self.state[scanner.SEPARATOR] = ord(layout.separator)
        self.state[scanner.HAS_ATTRIBUTES] = not layout.is_saf
        self.state[scanner.KEEPS_OTHERS] = request.details
        self.state[scanner.NEEDED_KEYS] = len(needed) if needed == _GTF_IDS and not request.details else -1
        self.state[scanner.LINES] = layout.skipped_lines
        self.fields = np.array(layout.fields, np.int64)
        self.edges = np.zeros(len(layout.fields) + 1, np.int64)
        self.memos = np.zeros(scanner.MEMOS, np.int64)
        self.text = np.zeros(LINE_LIMIT + 2 * BLOCK + PADDING, np.uint8)
        self.filled = 0
        self.others = np.zeros(2 * LINE_LIMIT + PADDING, np.uint8)
        # Only a line with very many parents touches the memory past BATCH_ROWS.
        self.batch = np.zeros((BATCH_ROWS + LINE_LIMIT // 2 + 1, width), np.int32)
        # A bytearray grows without being copied. It stays empty until the file uses its column.
        self.columns = [bytearray() for _ in range(width)]
        self.count = 0

    def _encode_vocabulary(self, request: Request, needed: set[str]) -> Longs:
        exons, parts, unused = (
            vocabulary.spellings(types)
            for types in (vocabulary.EXON_TYPES, vocabulary.PART_TYPES, vocabulary.UNUSED_TYPES)
        )
        if request.feature_types:
            leaves = [*exons, *parts, *unused]
            exons, parts = [name for name in leaves if name in request.feature_types], []
            unused = [name for name in leaves if name not in request.feature_types]
        labels = set(self.keys) - {*vocabulary.LINK_KEYS, request.gene_attribute}
        lifted = set(vocabulary.LIFTED_KEYS if request.details else ())
        if request.gene_attribute not in (None, "gene_id"):
            lifted -= {"gene_id", "gene_name"}

        self.strings.add(itertools.chain(exons, parts, unused, self.keys))
        table = np.zeros((len(self.strings), 3), np.int64)
        for role, names in ((scanner.EXON, exons), (scanner.PART, parts), (scanner.UNUSED, unused)):
            table[self.strings.add(names), scanner.ROLE] = role
        table[self.strings.add(self.keys), scanner.COLUMN] = scanner.GENE_ID + np.arange(len(self.keys))
        table[self.strings.add(needed), scanner.FLAGS] |= scanner.NEEDED
        table[self.strings.add(lifted), scanner.FLAGS] |= scanner.LIFTED
        table[self.strings.add(labels), scanner.FLAGS] |= scanner.LABEL
        return table

    def feed(self, block: bytes) -> None:
        kept = self.filled - self.state[scanner.POSITION]
        self.text[:kept] = self.text[self.filled - kept : self.filled]
        self.filled, self.state[scanner.POSITION] = int(kept) + len(block), 0
        self.text[kept : self.filled] = np.frombuffer(block, np.uint8)
        while (outcome := self._scan()) != scanner.NEEDS_TEXT:
            if outcome == scanner.NEEDS_STRINGS:
                self.strings.reserve(int(self.state[scanner.DETAIL]))
            elif outcome == scanner.BATCH_FULL:
                self._empty_batch()
            else:
                line = self.state[scanner.LINES] + (outcome == scanner.TOO_LONG)
                raise RnaduckError(f"{self.name}, line {line}: {self._explain(outcome)}")

    def _scan(self) -> int:
        pool = self.strings
        return scanner.scan(
            self.text,
            self.filled,
            self.fields,
            self.edges,
            self.vocabulary,
            self.state,
            self.memos,
            pool.characters,
            pool.bounds,
            pool.slots,
            self.others,
            self.batch,
        )

    def _explain(self, outcome: int) -> str:
        detail = int(self.state[scanner.DETAIL])
        if outcome == scanner.TOO_LONG:
            return LINE_TOO_LONG
        if outcome == scanner.TWO_ROWS:
            return "it holds two rows, as when a file without a last line break is joined to another. Add the break."
        if outcome == scanner.OPEN_QUOTE:
            return f"the quote after {self.strings[detail]} is never closed. Mend the line; the file may be cut short."
        expected = len(self.fields) if self.layout.is_saf else 9
        separator = "tabs" if self.layout.separator == "\t" else repr(self.layout.separator)
        return (
            f"the line has {detail} of the {expected} columns, which are separated by {separator}. "
            "Mend or remove it; if it is the last, the file may be cut short."
        )

    def _empty_batch(self) -> None:
        batch = self.batch[: self.state[scanner.ROWS]]
        for column, values in zip(self.columns, batch.T.copy(), strict=True):
            if column or values.any():
                column += bytes(self.count * batch.itemsize - len(column))
                column += values.data
        batch[:] = 0
        self.count += len(batch)
        self.state[scanner.ROWS] = 0

    def finish(self, checksum: str) -> Rows:
        self._empty_batch()
        unused = np.broadcast_to(np.int32(0), self.count)
        columns = [np.frombuffer(column, np.int32) if column else unused for column in self.columns]
        line, type_, chrom, start, stop, strand, others = columns[scanner.LINE : scanner.GENE_ID]
        attributes = {
            key: columns[index] for index, key in enumerate(self.keys, scanner.GENE_ID) if self.columns[index]
        }
        return Rows(
            self.name,
            self.layout.is_saf,
            self.strings,
            line,
            type_,
            chrom,
            start,
            stop,
            strand,
            others,
            attributes,
            checksum,
        )
