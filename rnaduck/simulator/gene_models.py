"""A made-up annotation: spliced genes with isoforms, some of them overlapping, and intronless pseudogenes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rnaduck.simulator.settings import Settings

_BIOTYPES = {"protein_coding": 0.78, "lncRNA": 0.1, "processed_pseudogene": 0.12}
_CONTIGS = 3
_OVERLAPPING = 0.04

Exons = list[tuple[int, int]]


def write_gtf(path: Path, settings: Settings) -> None:
    with path.open("w", newline="\n") as file:
        file.writelines(_lines(settings.genes, settings.random("gene models")))


def _lines(genes: int, random: np.random.Generator) -> Iterator[str]:
    for contig, numbers in enumerate(np.array_split(np.arange(1, genes + 1), _CONTIGS), 1):
        end, strand = 0, "+"
        for number in numbers:
            if end and random.random() < _OVERLAPPING:
                start, strand = end - int(random.integers(20, 150)), "-" if strand == "+" else "+"
            else:
                start, strand = end + int(random.integers(1000, 8000)), "+-"[random.integers(2)]
            biotype = str(random.choice(list(_BIOTYPES), p=list(_BIOTYPES.values())))
            exons = _exons(start, biotype, strand, random)
            end = exons[-1][1]
            gene = f'gene_id "SIMG{number:06}"; gene_name "Sim{number}"; gene_biotype "{biotype}";'
            rows = [("gene", start, end, gene)]
            for index, isoform in enumerate(_isoforms(exons, random), 1):
                transcript = f'{gene} transcript_id "SIMT{number:06}.{index}";'
                rows.append(("transcript", start, end, transcript))
                rows.extend(("exon", first, last, transcript) for first, last in isoform)
            for feature, first, last, attributes in rows:
                yield f"chr{contig}\trnaduck\t{feature}\t{first}\t{last}\t.\t{strand}\t.\t{attributes}\n"


def _exons(start: int, biotype: str, strand: str, random: np.random.Generator) -> Exons:
    if biotype == "processed_pseudogene":
        return [(start, start + int(random.integers(700, 2500)))]
    inner = random.integers(60, 250, random.poisson(5 if biotype == "protein_coding" else 1))
    # The last exon holds the 3' untranslated region, and is the longest.
    lengths = [int(random.integers(160, 400)), *inner.tolist(), int(random.integers(300, 1500))]
    exons = []
    for length in lengths if strand == "+" else reversed(lengths):
        exons.append((start, start + length - 1))
        start += length + 80 + int(random.lognormal(6.2, 0.8))
    return exons


def _isoforms(exons: Exons, random: np.random.Generator) -> list[Exons]:
    """All the exons, and up to two isoforms that each skip an inner one."""
    skipped = random.permutation(np.arange(1, len(exons) - 1))[: random.integers(3)]
    return [exons, *(exons[:index] + exons[index + 1 :] for index in skipped)]
