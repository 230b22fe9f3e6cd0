"""Simulated studies with shared reads, degradation and silent copies, and their clean twins, to be aligned."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.csv
import pysam

from benchmarks.aligned import AlignedStudy

_COMMON = "--samples 6 --read-length 75 --intronic 0.05 --intergenic 0.02 --no-origins"
DESIGNS = {
    "main": "--genes 1000 --fragments 300000 --changed 0.2 --families 50",
    # A fourth of the depth, and most true changes are in genes that have a close paralog.
    "harsh": "--genes 1200 --fragments 100000 --changed 0.1 --families 120",
}
COPIES = 40
_DIVERGENCE = (0.003, 0.02)  # of a copy from its parent
_VARIANTS = 0.005  # of the reference's parent from the samples', as between distant mouse strains
_SPACER = 2000
_BASES = np.frombuffer(b"ACGT", np.uint8)


def clean_study(work: Path, design: str, seed: int) -> AlignedStudy:
    """The same genes and changes, intact, with paralogs so distant that reads tell them apart."""
    options = f"{_COMMON} {DESIGNS[design]} --seed {seed} --identity 0.9 0.95"
    return AlignedStudy.simulate(work / f"clean_{design}_{seed}", options)


def confounded_study(work: Path, design: str, seed: int) -> AlignedStudy:
    folder = work / f"confounded_{design}_{seed}"
    if not folder.exists():
        decay = ("lognormal", "exponential", "linear")[seed % 3]
        options = f"{_COMMON} {DESIGNS[design]} --seed {seed} --identity 0.9 1 --degradation III --decay {decay}"
        draft = folder.with_suffix(".unplanted")
        shutil.rmtree(draft, ignore_errors=True)
        plant_silent_copies(AlignedStudy.simulate(draft, options).folder, np.random.default_rng(seed))
        draft.rename(folder)
    return AlignedStudy(folder)


def plant_silent_copies(folder: Path, random: np.random.Generator) -> None:
    """Add annotated processed pseudogenes to the reference, after the reads were made, so that none has a read.

    The reference's parents then get variants, which the samples and the copies lack. A read that covers one may fit
    the copy better than its own gene (Zhang et al. 2013). Half of the parents change.
    """
    with pysam.FastxFile(str(folder / "genome.fa")) as file:
        genome = {contig.name: np.frombuffer(contig.sequence.upper().encode(), np.uint8).copy() for contig in file}
    exons = defaultdict(list)
    for fields in (line.split("\t") for line in (folder / "genes.gtf").read_text().splitlines()):
        if fields[2] == "exon" and fields[8].endswith('.1";'):
            exons[fields[8].split('"')[1]].append((fields[0], fields[6], np.arange(int(fields[3]) - 1, int(fields[4]))))
    genes = pyarrow.csv.read_csv(folder / "true_genes.csv").sort_by([("share", "descending")]).to_pylist()
    eligible = [gene for gene in genes[: len(genes) // 3] if not gene["role"] and len(exons[gene["gene_id"]]) > 1]
    parents = [
        gene
        for changes in (True, False)
        for gene in random.permutation([g["gene_id"] for g in eligible if bool(g["log2fc"]) == changes])[: COPIES // 2]
    ]
    pieces, lines = [], []
    for parent in parents:
        chroms, strands, places = zip(*exons[parent], strict=True)
        chrom, exonic = genome[chroms[0]], np.sort(np.concatenate(places))
        pieces += [random.choice(_BASES, _SPACER), _mutated(chrom[exonic], random.uniform(*_DIVERGENCE), random)]
        chrom[exonic] = _mutated(chrom[exonic], _VARIANTS, random)
        stop = sum(map(len, pieces))
        names = f'gene_id "{parent}P"; transcript_id "{parent}P.1"; gene_biotype "processed_pseudogene";'
        lines.append(f"copies\trnaduck\texon\t{stop - len(exonic) + 1}\t{stop}\t.\t{strands[0]}\t.\t{names}\n")
    genome["copies"] = np.concatenate([*pieces, random.choice(_BASES, _SPACER)])
    (folder / "genome.fa").write_text("".join(f">{name}\n{row.tobytes().decode()}\n" for name, row in genome.items()))
    with (folder / "genes.gtf").open("a") as file:
        file.writelines(lines)


def _mutated(bases: np.ndarray, rate: float, random: np.random.Generator) -> np.ndarray:
    shifts = random.integers(1, 4, len(bases)) * (random.random(len(bases)) < rate)
    return _BASES[(np.searchsorted(_BASES, bases) + shifts) % 4]
