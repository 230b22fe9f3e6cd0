"""The header of a BAM stream (SAM specification, section 4.2)."""

import re
from dataclasses import dataclass

import numpy as np

from rnaduck.reads.bgzf import BlockReader, DamagedFileError, inflate
from rnaduck.reads.rows import Scratch

BAM_MAGIC = b"BAM\x01"
LARGEST_HEADER = 1 << 30

_ALIGNERS = re.compile(r"star(?:long)?|hisat2?|tophat2?|bowtie2?|bwa|minimap2|subjunc|subread|gsnap|bbmap|dragen|blast")


@dataclass(frozen=True)
class Header:
    contigs: list[str]
    contig_lengths: list[int]
    aligner: str | None  # in lower case
    aligner_command: str | None


def read_header(reader: BlockReader) -> tuple[Header, bytes]:
    """The header, and the inflated bytes that follow it in its last block."""
    stream = _HeaderStream(reader)
    if stream.take(4) != BAM_MAGIC:
        raise DamagedFileError("it does not begin as a BAM file does")
    text = stream.take(stream.number()).decode(errors="replace")
    contigs, lengths = [], []
    for _ in range(stream.number()):
        contigs.append(stream.take(stream.number()).rstrip(b"\0").decode(errors="replace"))
        lengths.append(stream.number())
    return Header(contigs, lengths, *_find_aligner(text)), stream.rest()


def _find_aligner(text: str) -> tuple[str | None, str | None]:
    """The first program line that names a known aligner. Later ones are sorters and duplicate markers."""
    for line in re.findall(r"^@PG\t(.*)", text, re.MULTILINE):
        fields = {field[:2]: field[3:].strip() for field in line.split("\t")}
        for name in (fields.get("PN", ""), fields.get("ID", "")):
            known = _ALIGNERS.fullmatch(re.split(r"[^a-z0-9]", name.lower())[0])
            if known:
                return known[0], fields.get("CL")
    return None, None


class _HeaderStream:
    def __init__(self, reader: BlockReader) -> None:
        self._reader = reader
        self._scratch = Scratch()
        self._inflated = bytearray()
        self._taken = 0

    def take(self, size: int) -> bytes:
        start, self._taken = self._taken, self._taken + size
        if self._taken > LARGEST_HEADER:
            raise DamagedFileError(f"its header claims to be larger than the limit of {LARGEST_HEADER >> 30} GiB")
        while len(self._inflated) < self._taken:
            blocks = self._reader.read(1, self._scratch)
            if blocks is None:
                raise DamagedFileError("it is truncated, in the middle of its header")
            inflated = np.empty(blocks.inflated_size, np.uint8)
            inflate(blocks, inflated)
            self._inflated += inflated.data
        return bytes(self._inflated[start : self._taken])

    def number(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def rest(self) -> bytes:
        return bytes(self._inflated[self._taken :])
