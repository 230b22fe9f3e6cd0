"""Memory on files that defeat sorting, pairing or classes. Reads fall on human exons at random, and have no bases."""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import rnaduck
from benchmarks.harness import RNADUCK, Row, measure, require
from benchmarks.inputs import human_annotation
from rnaduck.annotation import read_annotation
from rnaduck.simulator import bgzf
from rnaduck.udfs.columns import dictionary_codes, to_numpy

Ints = NDArray[np.int64]

_AT_ONCE = 510_000
_MANY_CONTIGS = 100_000
_READ_1, _READ_2, _SECONDARY = 1 | 32 | 64, 1 | 16 | 128, 256
_MATCH, _INSERTION, _DELETION, _INTRON = range(4)


class Places(NamedTuple):
    """Where exons start."""

    contigs: Ints
    starts: Ints

    def draw(self, numbers: Ints, salt: int) -> tuple[Ints, Ints]:
        """The same place for the same number, so that mates far apart in the file agree."""
        mixed = (numbers + salt * 2**40).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed = ((mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(24)).astype(np.int64)
        exons = mixed % len(self.starts)
        return self.contigs[exons], self.starts[exons] + (mixed >> 32) % 50


def _records(reads: Ints, flags: object, own: tuple, mate: tuple, nh: object = 1, cigars: Ints | None = None) -> bytes:
    cigars = np.array([[100 << 4]]) if cigars is None else cigars
    layout = "i4,i4,i4,u1,u1,u2,u2,u2,i4,i4,i4,i4,(10,)u1,u1,S3,u1,S3,u1"
    records = np.zeros(len(reads), layout + f",({cigars.shape[1]},)u4")
    size, *fields, operations = records.dtype.names
    digits = reads[:, None] // 10 ** np.arange(10) % 10 + ord("0")
    values = [*own, 11, 60, 0, cigars.shape[1], flags, 0, *mate, 0, digits, 0, b"NHC", nh, b"NMC", own[1] % 3]
    for field, value in zip([size, *fields, operations], [records.itemsize - 4, *values, cigars], strict=True):
        records[field] = value
    # The CIGAR belongs before the tags.
    rows = records.view(np.uint8).reshape(len(reads), -1)
    return np.concatenate([rows[:, :47], rows[:, 55:], rows[:, 47:55]], axis=1).tobytes()


def _pairs(reads: Ints, first: tuple[Ints, Ints], nh: object = 1, secondary: object = 0) -> bytes:
    second = first[0], first[1] + 150
    return _records(reads, _READ_1 | secondary, first, second, nh) + _records(
        reads, _READ_2 | secondary, second, first, nh
    )


def _numbers(count: int, step: int = _AT_ONCE) -> Iterator[Ints]:
    return (np.arange(first, min(first + step, count)) for first in range(0, count, step))


def one_gene(places: Places, records: int) -> Iterator[bytes]:
    for reads in _numbers(records // 2):
        contigs, starts = places.draw(reads, 1)
        crowded = reads % 2 == 0
        contigs[crowded], starts[crowded] = places.contigs[5000], places.starts[5000] + starts[crowded] % 50
        yield _pairs(reads, (contigs, starts))


def missing_mates(places: Places, records: int) -> Iterator[bytes]:
    for reads in _numbers(records):
        yield _records(reads, _READ_1, places.draw(reads, 1), places.draw(reads, 2))


def far_mates(places: Places, records: int) -> Iterator[bytes]:
    """As from two FASTQ files that are out of step. Every read 1 comes before any read 2."""
    for flag, own, mate in ((_READ_1, 1, 2), (_READ_2, 2, 1)):
        for reads in _numbers(records // 2):
            yield _records(reads, flag, places.draw(reads, own), places.draw(reads, mate))


def many_placements(places: Places, records: int) -> Iterator[bytes]:
    for placements in _numbers(records // 2):
        rank = placements % 51
        reads, secondary = placements // 51 * 2 + (rank > 0), _SECONDARY * (rank > 1)
        yield _pairs(reads, places.draw(placements, 1), np.where(rank, 50, 1), secondary)


def many_contigs(places: Places, records: int) -> Iterator[bytes]:
    for reads in _numbers(records // 2):
        contigs, starts = places.draw(reads, 1)
        yield _pairs(reads, (np.where(reads % 2, reads // 2 % _MANY_CONTIGS, contigs), starts))


def long_reads(places: Places, records: int) -> Iterator[bytes]:
    """A hundredth as many, each of about 10,000 bases with 400 indels and 10 introns that no other read has."""
    rng = np.random.default_rng(1)
    kinds = np.tile([_MATCH, _INSERTION, _MATCH, _DELETION], 205)[:-1]
    kinds[79::80] = _INTRON
    for reads in _numbers(records // 100, 5000):
        lengths = rng.integers(1, np.array([50, 3, 3, 5000])[kinds], (len(reads), len(kinds)))
        yield _records(reads, 0, places.draw(reads, 1), (-1, -1), cigars=lengths << 4 | kinds)


# Each with the share of a fragment in one of its records.
CASES: dict[str, tuple[Callable[[Places, int], Iterator[bytes]], float]] = {
    "half of the reads on one gene": (one_gene, 1 / 2),
    "all mates missing": (missing_mates, 1),
    "mates on other chromosomes": (far_mates, 1 / 2),
    "half of the reads with 50 placements": (many_placements, 1 / 51),
    "100,000 contigs": (many_contigs, 1 / 2),
    "long reads": (long_reads, 1 / 100),
}


def memory(work: Path, data: Path, records: int = 25_500_000) -> Iterator[Row]:
    annotation, bam, study = human_annotation(data), work / "awkward.bam", work / "awkward.duckdb"
    exons = read_annotation(annotation, details=False).exons
    contigs, names = dictionary_codes(exons["chrom"])
    places = Places(contigs, to_numpy(exons["start"]).astype(np.int64))
    for name, (make, share) in CASES.items():
        more = range(len(names), _MANY_CONTIGS if make is many_contigs else 0)
        _write_bam(bam, [*names, *(f"scaffold{number}" for number in more)], make(places, records))
        study.unlink(missing_ok=True)
        cost = measure([RNADUCK, "load", study, "--threads", 2, "--annotation", annotation, bam])
        with rnaduck.connect(study, read_only=True) as db:
            query = "SELECT sum(fragments), (SELECT records FROM libraries) FROM assignment_summary"
            [(fragments, stored)] = db.sql(query).fetchall()
        require(fragments == round(share * records), f"the fragments of {name}")
        yield Row(
            f"peak memory of load, {name}", cost.peak_gb, unit="GB", note=f"{stored:,} records, {cost.seconds:.0f} s"
        )
    bam.unlink()
    study.unlink()


def memory_at_tenfold(work: Path, data: Path) -> Iterator[Row]:
    return memory(work, data, 255_000_000)


def _write_bam(path: Path, contigs: list[str], records: Iterator[bytes]) -> None:
    listed = b"".join(struct.pack("<i", len(name) + 1) + name.encode() + struct.pack("<xi", 2**29) for name in contigs)
    with path.open("wb") as file:
        file.write(bgzf.compress(b"BAM\1" + struct.pack("<ii", 0, len(contigs)) + listed))
        file.writelines(map(bgzf.compress, records))
        file.write(bgzf.END)
