"""Telling the format from the first lines of a file: where its records begin, and what their fields are."""

import re
from dataclasses import dataclass

from rnaduck.annotation.scanner import CHROM, GENE_ID, IGNORED, START, STOP, STRAND, TYPE
from rnaduck.errors import RnaduckError

_GFF_FIELDS = (CHROM, IGNORED, TYPE, START, STOP, IGNORED, STRAND, IGNORED)
_SAF_FIELDS = (GENE_ID, CHROM, START, STOP, STRAND)
_SAF_HEADINGS = {"geneid": GENE_ID, "chr": CHROM, "chrom": CHROM, "chromosome": CHROM}
_SAF_HEADINGS |= {"start": START, "end": STOP, "stop": STOP, "strand": STRAND}
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_STRANDS = {"+", "-", ".", "?", "*"}


@dataclass(frozen=True)
class Layout:
    fields: tuple[int, ...]
    separator: str
    is_saf: bool
    # What comes before the first record: comments, a title, the headings.
    skipped_bytes: int
    skipped_lines: int


def detect_layout(name: str, head: bytes, format: str | None) -> Layout:
    """GTF and GFF3 share one layout, as they do in featureCounts: each attribute shows its own syntax."""
    if format is not None and format.upper() not in {"GTF", "GFF", "GFF3", "SAF"}:
        raise RnaduckError(f"The annotation format {format!r} is unknown. Use GTF, GFF3 or SAF.")
    if b"\0" in head[:1024]:
        raise RnaduckError(f"{name} is not text in UTF-8, plain or gzipped. Unpack it, or save it as UTF-8 text.")
    layout = _first_layout(name, head)
    if format is not None and layout.is_saf != (format.upper() == "SAF"):
        found = "SAF" if layout.is_saf else "GTF or GFF3"
        raise RnaduckError(f"{name} is {found}, not {format}. Leave the format out, and it is detected.")
    return layout


def _first_layout(name: str, head: bytes) -> Layout:
    offset = 3 if head.startswith(b"\xef\xbb\xbf") else 0
    for index, match in enumerate(re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)").finditer(head, offset)):
        line = match[1].decode(errors="replace")
        if line.lstrip(' \t"').startswith(("#", "track ", "browser ")):
            continue
        for separator in "\t,;":
            cells = [cell.strip(' "') for cell in line.split(separator)]
            fields = [_SAF_HEADINGS.get(re.sub(r"[\s_]", "", cell).lower(), IGNORED) for cell in cells]
            if sorted(filter(None, fields)) == sorted(_SAF_FIELDS):
                while fields[-1] == IGNORED:
                    fields.pop()
                return Layout(tuple(fields), separator, True, match.end(), index + 1)
            if len(cells) >= 5 and _are_numbers(cells[2:4]) and cells[4] in _STRANDS:
                return Layout(_SAF_FIELDS, separator, True, match.start(), index)
            if len(cells) >= 8 and (cells[6] in _STRANDS or _are_numbers(cells[3:5])) and separator == "\t":
                return Layout(_GFF_FIELDS, separator, False, match.start(), index)
        # A title may be passed over, but nothing that could be a record.
        words = re.split(r'[\s,;"]+', line)
        if len(words) >= 3 and re.search(r'[\s,;"]\d+[\s,;"]+\d+([\s,;"]|$)', line) and _is_record(line, words):
            raise RnaduckError(
                f"{name}, line {index + 1}: this is no row of GTF or GFF3 (nine columns, separated by tabs) or of SAF "
                "(GeneID, Chr, Start, End, Strand). Separate the columns by tabs; convert BED or genePred to GTF."
            )
    raise RnaduckError(f"{name} does not begin with rows of GTF, GFF3 or SAF. Check that it is the annotation.")


def _are_numbers(cells: list[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells)


def _is_record(line: str, words: list[str]) -> bool:
    return "\t" in line.strip() or not _STRANDS.isdisjoint(words)
