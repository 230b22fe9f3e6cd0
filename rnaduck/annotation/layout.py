"""Telling the format from the first lines of a file: where its records begin, and what their fields are."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rnaduck.annotation.scanner import CHROM, GENE_ID, IGNORED, LINE_LIMIT, START, STOP, STRAND, TYPE
from rnaduck.errors import RnaduckError

_GFF_FIELDS = (CHROM, IGNORED, TYPE, START, STOP, IGNORED, STRAND, IGNORED)
_SAF_FIELDS = (GENE_ID, CHROM, START, STOP, STRAND)
_SAF_HEADINGS = {"geneid": GENE_ID, "chr": CHROM, "chrom": CHROM, "chromosome": CHROM}
_SAF_HEADINGS |= {"start": START, "end": STOP, "stop": STOP, "strand": STRAND}
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_STRANDS = {"+", "-", ".", "?", "*"}
_LINE = re.compile(rb"([^\r\n]*+)(?:\r\n?|\n)")
# A title may be passed over, but nothing that could be a record: two numbers after a tab, or before a strand.
_RECORD = re.compile(r'\t"?\d++"?\t"?\d|[\s,;]\d++[\s,;]++\d++[\s,;]++(\S++[\s,;])?"?[-+.]"?([\s,;]|$)')
_CONTROL_CHARACTER = re.compile(rb"[\0-\x08]")
_TITLE_LINES = 20
LINE_TOO_LONG = f"the line is longer than the limit of {LINE_LIMIT:,} bytes. Shorten or remove it."


@dataclass(frozen=True)
class Layout:
    fields: tuple[int, ...]
    separator: str
    is_saf: bool
    # What comes before the first record: comments, a title, the headings.
    skipped_lines: int


def detect_layout(name: str, blocks: Iterator[bytes], format: str | None) -> tuple[Layout, bytes]:
    """Read up to the first record, and give back the text from there on that has been taken from `blocks`.

    GTF and GFF3 share one layout, as they do in featureCounts: each attribute shows its own syntax.
    """
    if format is not None and format.upper() not in {"GTF", "GFF", "GFF3", "SAF"}:
        raise RnaduckError(f"The annotation format {format!r} is unknown. Use GTF, GFF3 or SAF.")
    head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    if _CONTROL_CHARACTER.search(head, 0, 1024):
        raise RnaduckError(f"{name} is not text in UTF-8, plain or gzipped. Unpack it, or save it as UTF-8 text.")
    titles = 0
    for number, (line, text, start, stop) in enumerate(_lines(name, head, blocks), 1):
        if line.lstrip(' \t,;"').startswith(("#", "track ", "browser ")) or not line.strip(" \t,;"):
            continue
        if layout := _layout_of(line, number):
            if format is not None and layout.is_saf != (format.upper() == "SAF"):
                found = "SAF" if layout.is_saf else "GTF or GFF3"
                raise RnaduckError(f"{name} is {found}, not {format}. Leave the format out, and it is detected.")
            return layout, text[stop if layout.skipped_lines == number else start :]
        if _RECORD.search(line) or "gene_id " in line:
            raise RnaduckError(
                f"{name}, line {number}: this is no row of GTF or GFF3 (nine columns, separated by tabs) or of SAF "
                "(GeneID, Chr, Start, End, Strand). Separate the columns by tabs; convert BED or genePred to GTF."
            )
        titles += 1
        if titles > _TITLE_LINES:
            break
    raise RnaduckError(f"{name} does not begin with rows of GTF, GFF3 or SAF. Check that it is the annotation.")


def _lines(name: str, text: bytes, blocks: Iterator[bytes]) -> Iterator[tuple[str, bytes, int, int]]:
    """Each line, the text that it is part of, and its place there."""
    start, number = 0, 1
    for block in itertools.chain([b""], blocks, [b"\n\n"]):
        text, start = text[start:] + block, 0
        while (match := _LINE.match(text, start)) and match.end() < len(text) and len(match[1]) <= LINE_LIMIT:
            yield match[1].decode(errors="replace"), text, start, match.end()
            start, number = match.end(), number + 1
        if len(text) - start > LINE_LIMIT + 2 or (match and len(match[1]) > LINE_LIMIT):
            raise RnaduckError(f"{name}, line {number}: {LINE_TOO_LONG}")


def _layout_of(line: str, number: int) -> Layout | None:
    for separator in "\t,;":
        cells = [cell.strip(' "') for cell in line.split(separator)]
        fields = [_SAF_HEADINGS.get(re.sub(r"[\s_]", "", cell).lower(), IGNORED) for cell in cells]
        if sorted(filter(None, fields)) == sorted(_SAF_FIELDS):
            while fields[-1] == IGNORED:
                fields.pop()
            return Layout(tuple(fields), separator, True, number)
        if len(cells) >= 5 and _are_numbers(cells[2:4]) and cells[4] in _STRANDS:
            return Layout(_SAF_FIELDS, separator, True, number - 1)
        if len(cells) >= 8 and (cells[6] in _STRANDS or (_are_numbers(cells[3:5]) and not _are_numbers(cells[2:3]))):
            return Layout(_GFF_FIELDS, separator, False, number - 1)
    return None


def _are_numbers(cells: list[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells)
