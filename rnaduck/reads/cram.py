"""Which fields htslib can decode of a CRAM file without its reference (CRAM specification, section 7)."""

import os
from pathlib import Path
from typing import BinaryIO

MAGIC = b"CRAM"

# htslib reads the flags of a far-away mate only along with TLEN, and for TLEN it wants the reference if a container
# spans several contigs. Its own files repeat those flags with the others; those of other writers may not.
_ALL_BUT_BASES, _TEMPLATE_LENGTH = 0x8FF, 0x100
_FILE_DEFINITION = 26
_SEVERAL_CONTIGS = b"\xff\xff\xff\xff\x0e"  # -2


def options_without_reference(path: Path, needs_lengths: bool) -> list[str]:
    """For `samtools view`. An MD or NM tag that it worked out without the bases would be wrong."""
    with_lengths = needs_lengths or (path.is_file() and not _spans_contigs(path))
    fields = _ALL_BUT_BASES | _TEMPLATE_LENGTH * with_lengths
    return [f"--input-fmt-option={option}" for option in (f"required_fields={fields:#x}", "decode_md=0")]


def _spans_contigs(path: Path) -> bool:
    """From the containers' headers. Damage is left for htslib to report."""
    with path.open("rb") as file:
        if file.read(_FILE_DEFINITION)[len(MAGIC) : len(MAGIC) + 1] != b"\x03":
            return True
        while size := file.read(4):
            contig, *_, landmarks = (_number(file, longest) for longest in (5, 5, 5, 5, 9, 9, 5, 5))
            if len(landmarks) != 1 or (contig[:4] == _SEVERAL_CONTIGS[:4] and contig[-1] & 15 == _SEVERAL_CONTIGS[-1]):
                return True
            for _landmark in range(landmarks[0]):
                _number(file, 5)
            file.seek(4 + int.from_bytes(size, "little"), os.SEEK_CUR)
    return False


def _number(file: BinaryIO, longest: int) -> bytes:
    """The bytes of an ITF8 or LTF8 number. The first has a leading 1 for each that follows."""
    first = file.read(1)
    return first and first + file.read(min(8 - (first[0] ^ 0xFF).bit_length(), longest - 1))
