"""What the method reads from a study: its libraries, its genes on one axis, and the genome's bases."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pysam

from rnaduck.chromosomes import examples, match_contigs
from rnaduck.database import Connection, quote_name, rows_of
from rnaduck.errors import RnaduckError
from rnaduck.udfs.columns import dictionary_codes, ragged_indices, to_numpy
from rnaduck.udfs.errors import listing
from rnaduck.udfs.memory import Bytes
from rnaduck.udfs.spurious.homology import UNKNOWN
from rnaduck.udfs.spurious.loci import Loci, Longs, make_loci

BASE_CODES = np.array(
    [b"ACGT".index(byte) if byte in b"ACGT" else UNKNOWN for byte in bytes(range(256)).upper()], np.uint8
)

# Between contigs, so that no cluster or pair reaches from one to the next.
_SPACER = 10_000
_LIBRARIES = """
SELECT l.library_key AS key, l.sample_id, l.path, l.stamp, l.checksum, l.strand, coalesce(l.kept, []) AS kept,
    s.score, s.mismatch_cost, r.replicate, l.has_alignments, l.reference
FROM _rna.libraries AS l
JOIN _rna.scoring AS s USING (library_key)
JOIN _rna.read_libraries AS r USING (library_key)
WHERE list_contains(?, l.sample_id)
ORDER BY l.sample_id, l.library_key
"""
_CHROMS = """
SELECT chrom, max(length) AS length, max(declared) AS declared, min(name) AS name
FROM (
    SELECT coalesce(chrom, name) AS chrom, length, length AS declared, name FROM _rna.contigs
    WHERE list_contains(?, library_key)
    UNION ALL SELECT chrom, max(stop), NULL, NULL FROM _rna.exons GROUP BY chrom
)
GROUP BY chrom ORDER BY chrom
"""
_GENES = """
SELECT g.gene_id, g.gene_name, g.biotype, CASE g.strand WHEN '+' THEN 1 WHEN '-' THEN -1 ELSE 0 END::BIGINT AS strand,
    coalesce(e.exons, 0) AS exons
FROM _rna.genes AS g
LEFT JOIN (
    SELECT gene_key, count(*) // greatest(count(DISTINCT transcript_key), 1) AS exons FROM _rna.exons GROUP BY gene_key
) AS e USING (gene_key)
ORDER BY gene_key
"""


@dataclass(frozen=True)
class Library:
    key: int
    sample_id: str
    path: str
    stamp: str | None
    checksum: str | None
    strand: str
    kept: tuple[str, ...]
    score: str  # as in rules/scoring.sql
    mismatch_cost: int
    replicate: int
    chroms: tuple[str, ...]  # of its contigs


@dataclass(frozen=True)
class Source:
    """A study, and those of its libraries that are pooled."""

    connection: Connection
    database: str
    libraries: tuple[Library, ...] = ()

    def cursor(self) -> Connection:
        """A connection of its own for one thread, which the caller closes."""
        cursor = self.connection.cursor()
        cursor.execute(f"USE {quote_name(self.database)}")
        return cursor


@dataclass(frozen=True)
class Axis:
    """The chromosomes end to end."""

    chroms: list[str]
    edges: Longs
    # As the reads' headers have them; None for a chromosome of the annotation alone.
    names: list[str | None]
    lengths: list[int | None]

    @property
    def length(self) -> int:
        return int(self.edges[-1])

    def ranges(self, chroms: Sequence[str]) -> Longs:
        """Where each starts and stops."""
        numbers = {chrom: number for number, chrom in enumerate(self.chroms)}
        chosen = np.array([numbers[chrom] for chrom in chroms], np.int64)
        return np.stack([self.edges[chosen], self.edges[chosen + 1] - _SPACER // 2], axis=1)

    def locate(self, positions: Longs) -> tuple[list[str], Longs]:
        """The chromosome of each, and the position on it from 1."""
        numbers = np.searchsorted(self.edges, positions, "right") - 1
        return [self.chroms[number] for number in numbers.tolist()], positions - self.edges[numbers] + 1


def find_libraries(cursor: Connection, sample_ids: Sequence[str]) -> tuple[Library, ...]:
    rows = rows_of(cursor, _LIBRARIES, [list(sample_ids)])
    if lacking := sorted(set(sample_ids) - {row["sample_id"] for row in rows}):
        raise RnaduckError(f"This needs reads, but the study has none for {listing(lacking)}. Load their alignments.")
    libraries = []
    for row in rows:
        if row.pop("reference") == "transcriptome":
            raise RnaduckError(
                "This needs reads that were aligned to a genome, but the study's were aligned to transcripts."
            )
        if not row.pop("has_alignments"):
            raise RnaduckError(
                f"This needs the stored alignments, but '{row['sample_id']}' was loaded with --no-alignments. "
                "Load it again with --replace."
            )
        contigs = "SELECT coalesce(chrom, name) FROM _rna.contigs WHERE library_key = ? ORDER BY contig"
        chroms = tuple(chrom for (chrom,) in cursor.execute(contigs, [row["key"]]).fetchall())
        libraries.append(Library(kept=tuple(row.pop("kept")), chroms=chroms, **row))
    return tuple(libraries)


def read_genes(cursor: Connection, libraries: Sequence[Library]) -> tuple[Axis, pa.Table, Loci]:
    rows = cursor.execute(_CHROMS, [[library.key for library in libraries]]).fetchall()
    chroms, reaches, lengths, names = map(list, zip(*rows, strict=True))
    axis = Axis(chroms, np.r_[0, np.cumsum(np.array(reaches) + _SPACER)], names, lengths)
    genes = cursor.sql(_GENES).to_arrow_table()
    exons = cursor.sql("SELECT DISTINCT gene_key::BIGINT AS gene, chrom, start, stop FROM _rna.exons").to_arrow_table()
    codes, named = dictionary_codes(exons["chrom"])
    shifts = axis.ranges(named)[codes, 0]
    starts, stops = shifts + to_numpy(exons["start"]) - 1, shifts + to_numpy(exons["stop"])
    return (
        axis,
        genes,
        make_loci(to_numpy(exons["gene"]), starts, stops, to_numpy(genes["strand"]).copy(), len(genes), axis.length),
    )


def read_bases(fasta: Path, axis: Axis, starts: Longs, stops: Longs, places: Longs, bases: Bytes) -> None:
    """Copies these ranges of the genome to these places. It is read from end to end, so it needs no index."""
    numbers = np.searchsorted(axis.edges, starts, "right") - 1
    order = np.argsort(numbers, kind="stable")
    first = np.searchsorted(numbers[order], np.arange(len(axis.edges)))
    known = {name: number for names in (axis.chroms, axis.names) for number, name in enumerate(names) if name}
    found = set()
    try:
        fasta.open("rb").close()  # pysam can crash on a folder
        with pysam.FastxFile(os.fspath(fasta), persist=False) as file:
            for contig in file:
                name = str(contig.name)
                number = known.get(name if name in known else match_contigs([name], axis.chroms, {})[0] or "")
                if number is None or axis.lengths[number] is None:
                    continue
                letters = np.frombuffer((contig.sequence or "").encode(), np.uint8)
                if len(letters) != axis.lengths[number]:
                    raise RnaduckError(
                        f"{fasta} is not the genome that the reads were aligned to: its {name} has {len(letters):,} "
                        f"bases, and theirs {axis.lengths[number]:,}."
                    )
                found.add(number)
                own = order[first[number] : first[number + 1]]
                begins = starts[own] - axis.edges[number]
                sizes = (np.minimum(stops[own] - axis.edges[number], len(letters)) - begins).clip(0)
                bases[ragged_indices(places[own], sizes)] = BASE_CODES[letters[ragged_indices(begins, sizes)]]
    except (OSError, ValueError) as error:
        raise RnaduckError(f"Cannot read {fasta} as FASTA: {getattr(error, 'strerror', None) or error}.") from None
    if not found:
        raise RnaduckError(f"{fasta} has none of the reads' chromosomes, such as {examples(axis.chroms)}.")
