"""The compact form of an alignment record. Its name, bases, qualities and CIGAR are worked out when needed."""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

RECORD = np.dtype(
    [
        # The read, as it lies on the chain that it came from:
        ("fragment", "u4"),
        ("origin", "i4"),
        ("origin_offset", "i4"),
        ("left_clip", "i2"),  # bases that match nothing; all of them, if the read is foreign
        ("right_clip", "i2"),
        ("indel_at", "i2"),  # aligned bases to the left of the indel
        ("indel", "i1"),  # bases inserted, or deleted if negative
        ("backward", "?"),  # sequenced from right to left
        # Where this record puts it:
        ("position", "i8"),  # on the genome's axis; past its end, if nowhere
        ("chain", "i4"),
        ("offset", "i4"),
        ("mate_distance", "i4"),
        ("template_length", "i4"),
        ("flag", "u2"),
        ("score", "i2"),
        ("mismatches", "i2"),  # of both mates
        ("edit_distance", "i2"),
        ("hits", "u1"),
        ("hit", "u1"),
        ("flipped", "?"),  # reverse-complemented, compared with its origin
    ]
)

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND, SECONDARY = (1 << n for n in range(9))


def in_chunks(records: Records, read_length: int) -> list[Records]:
    """Pieces whose bases fit the processor's cache."""
    size = 2**19 // read_length
    return [records[start : start + size] for start in range(0, len(records), size)]
