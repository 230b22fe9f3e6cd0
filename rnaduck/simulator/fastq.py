"""Reads as FASTQ."""

import pyarrow as pa
import pyarrow.compute as pc

from rnaduck.simulator import bgzf
from rnaduck.simulator.genome import LETTERS
from rnaduck.simulator.reads import name, sequence
from rnaduck.simulator.records import Records, in_chunks
from rnaduck.simulator.world import World
from rnaduck.udfs.memory import Bytes


def encode(world: World, key: int, reads: Records, mate: int) -> bytes:
    """Compressed entries for one column of `reads`."""
    reads = reads[:, mate].copy()
    reads["flipped"] = reads["backward"]
    parts = []
    for chunk in in_chunks(reads, world.settings.read_length):
        bases, scores = sequence(world, key, chunk)
        names, comment = name(key, chunk).to_arrow(), f" {mate + 1}:N:0:ATCACG\n"
        fields = ("@", names, comment, _strings(LETTERS[bases]), "\n+\n", _strings(scores + 33), "\n")
        entries = pc.binary_join_element_wise(*fields, "")
        parts.append(bgzf.compress("".join(entries.to_pylist()).encode()))
    return b"".join(parts)


def _strings(rows: Bytes) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(rows)]).cast(pa.string())
