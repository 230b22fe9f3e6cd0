"""A second pass over the files, which piles up bases in the linked regions. `load` stores no bases, to stay fast."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rnaduck.database import quote_name
from rnaduck.files import named_folder
from rnaduck.parts import stamp_of
from rnaduck.reads import cram, decode
from rnaduck.reads import rows as r
from rnaduck.reads.bgzf import BlockReader, Blocks
from rnaduck.reads.header import read_header
from rnaduck.reads.kept import SEQUENCES
from rnaduck.reads.rows import Scratch
from rnaduck.reads.source import open_alignments
from rnaduck.reads.stages import Cores, Turn, run_stages
from rnaduck.spurious.inputs import BASE_CODES, Axis, Library, Source
from rnaduck.udfs.jit import helper, kernel
from rnaduck.udfs.memory import Bytes, load_i32, load_u8, load_u16, load_u32
from rnaduck.udfs.spurious import mismatches as m
from rnaduck.udfs.spurious.homology import UNKNOWN
from rnaduck.udfs.spurious.loci import Longs, first_above
from rnaduck.udfs.spurious.mismatches import Counts, Regions
from rnaduck.udfs.threads import cancelled

_BATCH_BYTES = 1 << 20
_THREADS = 4
# A placement with more is no placement of this read.
_MOST_MISMATCHES = 10
# An MD tag lists unknown bases too, which do not count.
_MOST_LISTED = 255
# Offsets in a BAM record, its length included.
_CONTIG, _START, _FLAG, _MATE_CONTIG, _MATE_START = 4, 8, 18, 24, 28
_PROPER = 0x2
_MD = int.from_bytes(b"MD", "little")
_ZERO, _NINE, _CARET, _TEXT = b"09^Z"
_PACKED_BASES = BASE_CODES[list(b"=ACMGRSVTWYHKDBN")]
# A missing quality is 255, and counts as high.
_CLASSES = (np.searchsorted(m.QUALITY_CLASSES, np.arange(256), "right") - 1).astype(np.uint8)
_HIGH = len(m.QUALITY_CLASSES) - 1
_PRIMARY_ROW = _HIGH + 1


class Pile(NamedTuple):
    """One library's share of a `Pileup`."""

    depths: Counts
    primary_depth: Counts
    mismatches: Longs


class Offer(NamedTuple):
    """What can be had of a library's bases."""

    evidence: str
    in_file: bool
    lack: str | None = None


def offer_of(library: Library, fasta: Path | None) -> Offer:
    path = Path(library.path)
    if library.stamp is None or stamp_of(path) != library.stamp:
        lack = f"{path.name} is gone or has changed"
    elif not fasta and _is_cram(path):
        lack = f"{path.name} is CRAM, and no FASTA was given"
    elif not fasta and not _has_md(path):
        lack = f"{path.name} has no MD tags, and no FASTA was given"
    else:
        return Offer("alleles", True)
    has_md = _kept_md(library) is not None
    if SEQUENCES in library.kept and (has_md or fasta):
        return Offer("alleles", False)
    return Offer("mismatches" if has_md else "placements", False, lack)


def pile_up(source: Source, library: Library, offer: Offer, axis: Axis, regions: Regions, fasta: Path | None) -> Pile:
    """Reference bases that only MD tags tell are written into `regions`."""
    # The last two rows hold changes of depth: of all bases, and of the good ones of primary records.
    counts = np.zeros((_PRIMARY_ROW + 1, len(regions.reference) + 1), np.int32)
    contigs, stop, found = axis.ranges(library.chroms), cancelled.get(), [np.empty(0, np.int64)]
    with (
        contextlib.nullcontext(Path(library.path)) if offer.in_file else _kept_as_sam(source, library) as path,
        _opened(path, fasta) as (reader, framer),
    ):

        def process(blocks: Blocks, turn: Turn, scratch: Scratch) -> None:
            if stop and stop.is_set():
                raise CancelledError("The query was cancelled.")
            inflated = decode.inflate_batch(blocks, scratch)
            with turn("frame"):
                frames = framer.frame(inflated, scratch)
            chosen = _in_regions(frames.data, frames.edges, contigs, regions)
            with turn("pile"):
                found.append(_pile(frames.data, chosen, contigs, regions, counts))

        run_stages(Cores(_THREADS), _THREADS, lambda scratch: reader.read(_BATCH_BYTES, scratch), process)
    np.cumsum(counts[_HIGH:], axis=1, out=counts[_HIGH:])
    for low in counts[:_HIGH]:
        counts[_HIGH] -= low
    return Pile(counts[:_PRIMARY_ROW, :-1], counts[_PRIMARY_ROW, :-1], np.concatenate(found))


@contextlib.contextmanager
def _opened(path: Path, fasta: Path | None) -> Iterator[tuple[BlockReader, decode.Framer]]:
    opened = open_alignments(path, lambda _: None, checksum=False, fasta=fasta, needs_bases=True, needs_lengths=False)
    with opened as (_, read_into):
        reader = BlockReader(read_into)
        yield reader, decode.Framer(read_header(reader)[1])


def _is_cram(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(cram.MAGIC)) == cram.MAGIC


def _has_md(path: Path) -> bool:
    """The first mapped record tells. A file without one lacks nothing."""
    scratch = Scratch()
    with _opened(path, None) as (reader, framer):
        while blocks := reader.read(1, scratch):
            frames = framer.frame(decode.inflate_batch(blocks, scratch), scratch)
            if (answer := _first_has_md(frames.data, frames.edges)) >= 0:
                return bool(answer)
    return True


def _kept_md(library: Library) -> str | None:
    return next((name for name in library.kept if name.upper() == "MD"), None)


@contextlib.contextmanager
def _kept_as_sam(source: Source, library: Library) -> Iterator[Path]:
    """What `--keep` stored, as a file again. The records have lost their mates, so overlaps count twice."""
    bases = "coalesce(sequence, '*'), coalesce(quality, '*')" if SEQUENCES in library.kept else "'*', '*'"
    tag = f", 'MD:Z:' || {quote_name(name)}" if (name := _kept_md(library)) else ""
    lines = f"""
        SELECT concat_ws(chr(9), 'r', flag & ~{_PROPER}, 'c' || contig, start, 0, cigar, '*', 0, 0, {bases}{tag})
        FROM _rna.records
        JOIN (
            SELECT coalesce(chrom, name) AS chrom, min(contig) AS contig FROM _rna.contigs
            WHERE library_key = {library.key} GROUP BY ALL
        ) USING (chrom)
        WHERE library_key = {library.key} AND cigar IS NOT NULL
    """
    with (
        named_folder() as folder,
        (folder / "kept.sam").open("w") as sam,
        contextlib.closing(source.cursor()) as cursor,
    ):
        sam.writelines(f"@SQ\tSN:c{contig}\tLN:{decode.LAST_POSITION}\n" for contig in range(len(library.chroms)))
        result = cursor.execute(lines)
        while rows := result.fetchmany(100_000):
            sam.writelines(f"{line}\n" for (line,) in rows)
        sam.flush()
        yield Path(sam.name)


@helper
def _layout(data: Bytes, record: int) -> tuple[int, int, int, int]:
    """Where its CIGAR, bases, qualities and tags start."""
    cigar, size = (
        record + decode.READ_NAME + load_u8(data, record + decode.NAME_LENGTH),
        load_u32(data, record + decode.BASE_COUNT),
    )
    bases = cigar + 4 * load_u16(data, record + decode.OPERATION_COUNT)
    return cigar, bases, bases + (size + 1) // 2, bases + (size + 1) // 2 + size


@helper
def _find_md(data: Bytes, record: int) -> int:
    """Where its text starts, or 0."""
    tag, stop = _layout(data, record)[3], record + 4 + load_u32(data, record)
    while decode.tag_end(data, tag, stop) <= stop:
        if load_u16(data, tag) == _MD and load_u8(data, tag + 2) == _TEXT:
            return tag + 3
        tag = decode.tag_end(data, tag, stop)
    return 0


@kernel
def _first_has_md(data: Bytes, edges: Longs) -> int:
    for record in edges[:-1]:
        if not load_u16(data, record + _FLAG) & r.UNMAPPED:
            return _find_md(data, record) > 0
    return -1


@kernel
def _in_regions(data: Bytes, edges: Longs, contigs: Longs, regions: Regions) -> Longs:
    """The sound records that span some region: each one's place in `data`, and its first region."""
    chosen, count, region, size = np.empty((len(edges), 2), np.int64), 0, 0, len(regions.starts)
    for index in range(len(edges) - 1):
        record = edges[index]
        contig, flag = load_i32(data, record + _CONTIG), load_u16(data, record + _FLAG)
        cigar, bases, qualities, tags = _layout(data, record)
        if flag & (r.UNMAPPED | r.SUPPLEMENTARY) or not 0 <= contig < len(contigs) or tags > edges[index + 1]:
            continue
        start = stop = contigs[contig, 0] + load_i32(data, record + _START)
        length = 0
        for at in range(cigar, bases, 4):
            word = load_u32(data, at)
            stop += (word >> 4) * (r.MOVES_ON_REFERENCE >> (word & 15) & 1)
            length += (word >> 4) * (r.MOVES_ON_READ >> (word & 15) & 1)
        # In a sorted file it is mostly the region of the record before.
        if region == size or regions.stops[region] <= start or (region and regions.stops[region - 1] > start):
            region = first_above(regions.stops, 0, size, start)
        if region < size and regions.starts[region] < stop and tags - qualities in (0, length):
            chosen[count, 0], chosen[count, 1] = record, region
            count += 1
    return chosen[:count]


@helper
def _read_md(data: Bytes, at: int, differences: Longs) -> int:
    """Lists each mismatch's place among the aligned bases, and the reference's base. Returns their number."""
    count = aligned = number = 0
    is_deleted = False
    while load_u8(data, at):
        letter, at = load_u8(data, at), at + 1
        if _ZERO <= letter <= _NINE:
            number, is_deleted = 10 * number + letter - _ZERO, False
            continue
        aligned, number = aligned + number, 0
        is_deleted |= letter == _CARET
        if not is_deleted:
            if count < _MOST_LISTED:
                differences[count, 0], differences[count, 1] = aligned, BASE_CODES[letter]
            count, aligned = count + 1, aligned + 1
    return count


@kernel
def _pile(data: Bytes, chosen: Longs, contigs: Longs, regions: Regions, counts: Counts) -> Longs:
    """Adds the records to `counts`, and returns their mismatches."""
    found, filled = np.empty((_MOST_MISMATCHES + 1) * (len(chosen) + 1), np.int64), 0
    differences, reference = np.empty((_MOST_LISTED, 2), np.int64), regions.reference
    for index in range(len(chosen)):
        record = chosen[index, 0]
        cigar, bases, qualities, tags = _layout(data, record)
        contig, flag, md = load_i32(data, record + _CONTIG), load_u16(data, record + _FLAG), _find_md(data, record)
        listed, has_bases = _read_md(data, md, differences) if md else 0, tags > qualities
        if listed > _MOST_LISTED or not (md or has_bases):
            continue
        start, mate_start = load_i32(data, record + _START), load_i32(data, record + _MATE_START)
        is_primary, limit = not flag & r.SECONDARY, contigs[contig, 1]
        # Where mates overlap, the left one stops.
        is_left = mate_start > start or (mate_start == start and flag & r.READ_1 != 0)
        if flag & _PROPER and is_left and load_i32(data, record + _MATE_CONTIG) == contig:
            limit = min(limit, contigs[contig, 0] + mate_start)
        # A record that turns out to have too many mismatches is walked again and taken back.
        before, sign = filled, 1
        while sign:
            position, region = contigs[contig, 0] + start, chosen[index, 1]
            offset = aligned = next_listed = wrong = 0
            for at in range(cigar, bases, 4):
                kind, length = load_u32(data, at) & 15, load_u32(data, at) >> 4
                stop = min(position + length, limit) if r.ALIGNS_BASES >> kind & 1 else position
                while position < stop and region < len(regions.starts) and regions.starts[region] < stop:
                    low, high = max(position, regions.starts[region]), min(stop, regions.stops[region])
                    if low < high:
                        first = regions.first_place[region] + low - regions.starts[region]
                        for row in range(_HIGH, _PRIMARY_ROW + is_primary):
                            counts[row, first] += sign
                            counts[row, first + high - low] -= sign
                        in_read, in_md = offset + low - position, aligned + low - position
                        while next_listed < listed and differences[next_listed, 0] < in_md:
                            next_listed += 1
                        for step in range(high - low):
                            place, base, quality = np.uint64(first + step), UNKNOWN, _HIGH
                            if has_bases:
                                packed = load_u8(data, bases + (in_read + step >> 1))
                                base = _PACKED_BASES[packed >> 4 * (~(in_read + step) & 1) & 15]
                                quality = _CLASSES[np.uint64(load_u8(data, qualities + in_read + step))]
                            if next_listed < listed and differences[next_listed, 0] == in_md + step:
                                reference[place], next_listed = differences[next_listed, 1], next_listed + 1
                                differs = reference[place] != UNKNOWN
                            elif md:
                                reference[place], differs = base if base != UNKNOWN else reference[place], False
                            else:
                                differs = base != reference[place] and reference[place] != UNKNOWN
                            if has_bases and base == UNKNOWN:
                                for row in range(_HIGH, _PRIMARY_ROW + is_primary):
                                    counts[row, first + step] -= sign
                                    counts[row, first + step + 1] += sign
                                continue
                            if quality != _HIGH:
                                counts[quality, place] += sign
                                counts[_PRIMARY_ROW, first + step] -= sign * is_primary
                                counts[_PRIMARY_ROW, first + step + 1] += sign * is_primary
                            if differs:
                                word = m.PRIMARY * (is_primary and quality == _HIGH) | quality << m.CLASS_SHIFT | base
                                found[before + min(wrong, _MOST_MISMATCHES)] = first + step << m.PLACE_SHIFT | word
                                wrong += 1
                    if regions.stops[region] > stop:
                        break
                    region += 1
                position += length * (r.MOVES_ON_REFERENCE >> kind & 1)
                offset += length * (r.MOVES_ON_READ >> kind & 1)
                aligned += length * (r.ALIGNS_BASES >> kind & 1)
            filled = before + wrong * (wrong <= _MOST_MISMATCHES)
            sign = -1 if wrong > _MOST_MISMATCHES and sign > 0 else 0
    return found[:filled].copy()
