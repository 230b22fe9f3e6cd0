"""Records as BAM, by section 4.2 of the SAM specification."""

import struct

import numpy as np

from rnaduck.simulator import bgzf
from rnaduck.simulator.aligner import SCORE_RANGE
from rnaduck.simulator.genome import Integers
from rnaduck.simulator.reads import Names, Paths, name, sequence, trace
from rnaduck.simulator.records import PAIRED, UNMAPPED, Records, in_chunks
from rnaduck.simulator.world import World
from rnaduck.udfs.jit import kernel
from rnaduck.udfs.memory import Bytes, store_16, store_32
from rnaduck.version import __version__

_TAGS = np.frombuffer(b"NHHIASnMNM", np.uint8)
_FIXED_BYTES, _MOST_TAG_BYTES = 36, 25
_MAPQ_BY_HITS = np.array([0, 255, 3, 1, 1, 0], np.uint8)


def header(world: World) -> bytes:
    contigs = list(zip(world.genome.names, np.diff(world.genome.edges).tolist(), strict=True))
    lines = [
        "@HD\tVN:1.6\t" + ("SO:coordinate" if world.settings.sort else "SO:unsorted\tGO:query"),
        *(f"@SQ\tSN:{contig}\tLN:{length}" for contig, length in contigs),
        # Readers choose their rules by the aligner's name.
        f"@PG\tID:STAR\tPN:STAR\tDS:Imitated by rnaduck simulate\tCL:STAR --outFilterMultimapScoreRange {SCORE_RANGE}"
        " --outSAMunmapped Within --outSAMattributes NH HI AS nM NM",
        f"@PG\tID:rnaduck\tPN:rnaduck\tPP:STAR\tVN:{__version__}\tDS:Simulated with seed {world.settings.seed}",
    ]
    parts = [b"BAM\1", _counted("\n".join(lines) + "\n"), struct.pack("<i", len(contigs))]
    parts += (_counted(contig + "\0") + struct.pack("<i", length) for contig, length in contigs)
    return bgzf.compress(b"".join(parts))


def encode(world: World, key: int, records: Records) -> bytes:
    """Compressed records."""
    length, parts = world.settings.read_length, []
    for chunk in in_chunks(records, length):
        paths, names = trace(world, chunk), name(key, chunk)
        contigs, starts = world.genome.locate(chunk["position"])
        nowhere = contigs == len(world.genome.names)
        contigs[nowhere] = starts[nowhere] = -1
        size = len(chunk) * (_FIXED_BYTES + 2 * length + _MOST_TAG_BYTES) + len(names.text)
        out = np.empty(size + 4 * paths.first_operation[-1], np.uint8)
        size = _encode(chunk, contigs, starts, paths, names, *sequence(world, key, chunk), out)
        parts.append(bgzf.compress(out[:size].data))
    return b"".join(parts)


def _counted(text: str) -> bytes:
    return struct.pack("<i", len(text.encode())) + text.encode()


@kernel
def _encode(
    records: Records,
    contigs: Integers,
    starts: Integers,
    paths: Paths,
    names: Names,
    all_bases: Bytes,
    all_scores: Bytes,
    out: Bytes,
) -> int:
    length, end = all_bases.shape[1], 0
    for index in range(len(records)):
        record, bases, scores, start, head = records[index], all_bases[index], all_scores[index], starts[index], end
        name_start, first_operation = names.offsets[index], paths.first_operation[index]
        name_length = names.offsets[index + 1] - name_start
        operations = paths.first_operation[index + 1] - first_operation
        # The bin is the smallest of the nested windows that holds the record.
        last, shift = start + max(paths.ends[index] - paths.starts[index], 1) - 1, 14
        while shift < 29 and start >> shift != last >> shift:
            shift += 3
        paired = record["flag"] & PAIRED
        store_32(out, head + 4, contigs[index])
        store_32(out, head + 8, start)
        out[head + 12], out[head + 13] = name_length + 1, _MAPQ_BY_HITS[min(int(record["hits"]), 5)]
        store_16(out, head + 14, ((1 << (29 - shift)) - 1) // 7 + (start >> shift))
        store_16(out, head + 16, operations)
        store_16(out, head + 18, record["flag"])
        store_32(out, head + 20, length)
        store_32(out, head + 24, contigs[index] if paired else -1)
        store_32(out, head + 28, start + record["mate_distance"] if paired else -1)
        store_32(out, head + 32, record["template_length"])
        end += _FIXED_BYTES

        for at in range(name_length):
            out[np.uint64(end + at)] = names.text[np.uint64(name_start + at)]
        out[end + name_length] = 0
        end += name_length + 1
        for at in range(operations):
            store_32(out, end + 4 * at, paths.operations[first_operation + at])
        end += 4 * operations
        for at in range(length // 2):
            out[np.uint64(end + at)] = 16 << bases[np.uint64(2 * at)] | 1 << bases[np.uint64(2 * at + 1)]
        if length & 1:
            out[end + length // 2] = 16 << bases[length - 1]
        end += (length + 1) // 2
        for at in range(length):
            out[np.uint64(end + at)] = scores[at]
        end += length

        hits, hit = np.int16(record["hits"]), np.int16(record["hit"])
        values = (hits, hit, record["score"], record["mismatches"], record["edit_distance"])
        for tag in range(4 if record["flag"] & UNMAPPED else 5):
            small = 0 <= values[tag] < 256
            out[end], out[end + 1], out[end + 2] = _TAGS[2 * tag], _TAGS[2 * tag + 1], 67 if small else 115  # C or s
            store_16(out, end + 3, int(values[tag]))
            end += 4 if small else 5
        store_32(out, head, end - head - 4)
    return end
