"""A made-up genome of gene families, whose copies have a history: retroposed or duplicated, cut short, and mutated.

The reads come from a donor who differs from the reference, and from only some of the copies.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rnaduck.simulator.genome import Genome, Integers, Mask
from rnaduck.udfs.memory import Bytes

_CONTIGS = 6
_INTRONLESS, _SILENT_PARENTS, _WITH_REPEAT = 0.25, 0.04, 0.1
_COPIES_OF_COPIES, _IDENTICAL, _ANNOTATED, _INDELS_PER_SUBSTITUTION = 0.25, 0.02, 0.8, 0.08
# Besides variants anywhere, some parents have a few that are a copy's alleles.
_VARIANTS, _MIMICKING = 0.001, 0.25
_SHORTEST = 300
_DONOR_SITE, _ACCEPTOR_SITE = (
    np.array([2, 3, 0, 0, 2, 3], np.uint8),
    np.array([3, 3, 1, 0, 2], np.uint8),
)  # GTAAGT ... TTCAG
_INTRON, _EXON, _SPLICE_SITE = range(3)


class _History(NamedTuple):
    """How copies arise. The shares are of the copies."""

    mean_copies: float
    most_copies: int
    processed: float
    truncated: float
    extended: float
    divergence: tuple[float, float]
    expressed: dict[str, float]


_OLD = _History(2, 6, 0.6, 0.5, 0.2, (0.002, 0.1), {"processed": 0.25, "duplicated": 0.5})
# Recent duplicates still have their parent's promoter.
_RECENT = _History(4, 12, 0, 0.1, 0.05, (0.0001, 0.005), {"duplicated": 0.95})


@dataclass(frozen=True)
class CopyGenome:
    fasta: Path
    annotation: Path
    """Silent genes too, but not every copy."""
    donor: Path
    expressed: Path
    """The annotation to draw reads from."""
    families: Path
    """A CSV file with a row for each locus."""


class _Locus(NamedTuple):
    """On its own strand."""

    bases: Bytes
    parts: Integers
    ancestors: Integers  # each base's place in the parent, or -1

    def taken(self, places: Integers | Mask | slice) -> "_Locus":
        return _Locus(self.bases[places], self.parts[places], self.ancestors[places])


class _Member(NamedTuple):
    family: int
    role: str
    locus: _Locus
    donor: Bytes
    is_expressed: bool
    is_annotated: bool


def write_copy_genome(
    directory: str | os.PathLike[str], *, families: int = 200, seed: int = 1, recent: bool = False
) -> CopyGenome:
    """Writes the files. `simulate(annotation=genome.expressed, fasta=genome.donor)` then makes the reads.

    With `recent`, the copies are nearly identical duplicates, and nearly all are expressed.
    """
    folder, random = Path(directory), np.random.default_rng([seed, families])
    folder.mkdir(parents=True, exist_ok=True)
    names = "genome.fa", "genes.gtf", "donor.fa", "expressed.gtf", "families.csv"
    files, repeat = CopyGenome(*(folder / name for name in names)), _random_bases(300, random)
    history = _RECENT if recent else _OLD
    members = [member for family in range(1, families + 1) for member in _family(family, history, repeat, random)]
    reference, donor, edges, annotated, expressed = [], [], [0], [], []
    rows = ["family,role,gene_id,chrom,start,stop,expressed,annotated\n"]
    for contig, numbers in enumerate(np.array_split(random.permutation(len(members)), _CONTIGS), 1):
        position = 0
        for number in [*numbers, None]:
            spacer = _random_bases(random.integers(1000, 3000), random)
            reference.append(spacer)
            donor.append(spacer)
            position += len(spacer)
            if number is None:
                break
            member, strand = members[number], "+-"[random.integers(2)]
            step, complement = (1, np.uint8(0)) if strand == "+" else (-1, np.uint8(3))
            reference.append(member.locus.bases[::step] ^ complement)
            donor.append(member.donor[::step] ^ complement)
            exons = position + np.flatnonzero(np.diff(member.locus.parts[::step] == _EXON, prepend=0, append=0))
            gene_id, place = f"F{member.family}.{number}", (f"chr{contig}", exons.reshape(-1, 2), strand)
            biotype = "protein_coding" if member.role == "parent" else f"{member.role}_pseudogene"
            annotated += _gtf_lines(gene_id, biotype, *place) * member.is_annotated
            # Retrocopies tend to be weaker than their parents.
            biotype = "lncRNA" if member.role == "processed" else "protein_coding"
            expressed += _gtf_lines(gene_id, biotype, *place) * member.is_expressed
            fields = member.family, member.role, gene_id, place[0], position + 1, position + len(member.donor)
            rows.append(",".join(map(str, [*fields, member.is_expressed, member.is_annotated])) + "\n")
            position += len(member.donor)
        edges.append(edges[-1] + position)
    contigs = [f"chr{contig + 1}" for contig in range(_CONTIGS)]
    for path, pieces in ((files.fasta, reference), (files.donor, donor)):
        Genome(contigs, np.array(edges), np.concatenate(pieces)).write_fasta(path)
    for path, lines in ((files.annotation, annotated), (files.expressed, expressed), (files.families, rows)):
        path.write_text("".join(lines), newline="\n")
    return files


def _family(family: int, history: _History, repeat: Bytes, random: np.random.Generator) -> list[_Member]:
    loci, roles = [_parent(repeat, random)], ["parent"]
    for _ in range(min(random.geometric(1 / history.mean_copies), history.most_copies)):
        copy = loci[random.integers(len(loci)) if random.random() < _COPIES_OF_COPIES else 0]
        roles.append("processed" if random.random() < history.processed else "duplicated")
        if roles[-1] == "processed":
            copy = copy.taken(copy.parts == _EXON)
        exonic = np.flatnonzero(copy.parts == _EXON)
        if random.random() < history.truncated and len(exonic) > _SHORTEST:
            copy = copy.taken(slice(random.choice(exonic[:-_SHORTEST]), None))
        divergence = np.exp(random.uniform(*np.log(history.divergence))) * (random.random() >= _IDENTICAL)
        copy = _mutated(copy, divergence, random)
        if random.random() < history.extended:
            own = _random_bases(random.integers(50, 600), random)
            copy = _Locus(
                np.r_[own, copy.bases], np.r_[own * 0 + _EXON, copy.parts], np.r_[[-1] * len(own), copy.ancestors]
            )
        loci.append(copy)
    donors = [_substituted(locus, _VARIANTS, random) for locus in loci]
    if random.random() < _MIMICKING:
        copy = loci[1].taken((loci[1].ancestors >= 0) & (loci[1].parts == _EXON))
        sites = random.permutation(np.flatnonzero(copy.bases != loci[0].bases[copy.ancestors]))[: random.integers(1, 4)]
        donors[0][copy.ancestors[sites]] = copy.bases[sites]
    chances = [history.expressed.get(role, 1 - _SILENT_PARENTS) for role in roles]
    return [
        _Member(family, role, locus, donor, random.random() < chance, role == "parent" or random.random() < _ANNOTATED)
        for role, locus, donor, chance in zip(roles, loci, donors, chances, strict=True)
    ]


def _parent(repeat: Bytes, random: np.random.Generator) -> _Locus:
    exons = [] if random.random() < _INTRONLESS else random.integers(60, 250, 1 + random.poisson(4)).tolist()
    bases: list[Bytes] = []
    parts: list[int] = []
    for length in exons:
        intron = _random_bases(70 + int(random.lognormal(5.5, 0.8)), random)
        bases += [_random_bases(length, random), _DONOR_SITE, intron, _ACCEPTOR_SITE]
        parts += [_EXON, _SPLICE_SITE, _INTRON, _SPLICE_SITE]
    ending = [_random_bases(random.integers(*(200, 900) if exons else (500, 1800)), random)]
    if random.random() < _WITH_REPEAT:
        ending += [repeat ^ (random.random(len(repeat)) < random.uniform(0, 0.05)), _random_bases(100, random)]
    bases, parts = bases + ending, parts + [_EXON] * len(ending)
    whole = np.concatenate(bases)
    return _Locus(whole, np.array(parts).repeat(list(map(len, bases))), np.arange(len(whole)))


def _mutated(locus: _Locus, divergence: float, random: np.random.Generator) -> _Locus:
    """A base may be lost or stutter, besides changing."""
    has_indel = (random.random(len(locus.bases)) < divergence * _INDELS_PER_SUBSTITUTION) & (
        locus.parts != _SPLICE_SITE
    )
    times = np.where(has_indel, random.choice([0, 0, 0, 2, 3, 4], len(has_indel)), 1)
    locus = locus.taken(np.repeat(np.arange(len(times)), times))
    return locus._replace(bases=_substituted(locus, divergence, random))


def _substituted(locus: _Locus, share: float, random: np.random.Generator) -> Bytes:
    changes = (random.random(len(locus.bases)) < share) & (locus.parts != _SPLICE_SITE)
    return np.asarray(locus.bases ^ random.integers(1, 4, len(changes), np.uint8) * changes, np.uint8)


def _random_bases(length: int | np.integer, random: np.random.Generator) -> Bytes:
    return random.integers(0, 4, length, np.uint8)


def _gtf_lines(gene_id: str, biotype: str, chrom: str, exons: Integers, strand: str) -> list[str]:
    attributes = f'gene_id "{gene_id}"; transcript_id "{gene_id}.t"; gene_biotype "{biotype}";'
    return [f"{chrom}\trnaduck\texon\t{start + 1}\t{stop}\t.\t{strand}\t.\t{attributes}\n" for start, stop in exons]
