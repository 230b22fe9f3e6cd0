"""-p must say what the files hold, or mates would be counted twice unannounced."""

from pathlib import Path

from rnaduck.errors import RnaduckError
from rnaduck.reads.bgzf import BlockReader
from rnaduck.reads.decode import Framer, inflate_batch
from rnaduck.reads.header import read_header
from rnaduck.reads.rows import PAIRED, Scratch
from rnaduck.reads.source import open_alignments

# A smaller file is read to its end about as soon as a SAM or CRAM file is opened twice.
_SMALLEST_TO_PEEK = 1 << 23
_PEEKED_BYTES = 1 << 16
_FLAG_OFFSET = 18  # in a BAM record


def check_pairedness(path: Path, *, declared: bool, found: bool) -> None:
    if found and not declared:
        raise RnaduckError(f"{path} has paired reads. Add -p --countReadPairs to count pairs, or -p to count mates.")
    if declared and not found:
        raise RnaduckError(f"{path} has no paired reads. Leave out -p.")


def begins_with_pairs(path: Path) -> bool:
    """Whether a glance at a large file shows paired reads. A pipe cannot be read twice, so it shows none."""
    if not path.is_file() or path.stat().st_size < _SMALLEST_TO_PEEK:
        return False
    opened = open_alignments(path, lambda _: None, checksum=False, fasta=None, needs_bases=False, needs_lengths=False)
    with opened as (_, read_into):
        reader, scratch = BlockReader(read_into), Scratch()
        framer = Framer(read_header(reader)[1])
        blocks = reader.read(_PEEKED_BYTES, scratch)
        if blocks is None:
            return False
        frames = framer.frame(inflate_batch(blocks, scratch), scratch)
    return bool((frames.data[frames.edges[:-1] + _FLAG_OFFSET] & PAIRED).any())
