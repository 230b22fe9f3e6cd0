"""Loci whose truth is known: simulated reads, aligned, loaded and described as a user's would be."""

import dataclasses
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from rnaduck.errors import RnaduckWarning
from rnaduck.simulator import simulate, write_copy_genome
from rnaduck.spurious.aligners import align, assemble
from rnaduck.spurious.analysis import Analysis
from rnaduck.spurious.inputs import Axis
from rnaduck.study import connect
from rnaduck.udfs.columns import dictionary_codes, to_numpy
from rnaduck.udfs.experiment import Mask
from rnaduck.udfs.spurious.features import Columns
from rnaduck.udfs.spurious.loci import Longs

SAMPLE = "control_1"
# Without known families, loci within one stretch of this length are taken for the same.
_NEIGHBOURHOOD = 2000


@dataclass(frozen=True)
class Trial:
    """One simulated sample, and the genome and genes that a user would have for it."""

    folder: Path
    fasta: Path
    annotation: Path
    families: Path | None = None

    @classmethod
    def made_up(cls, folder: Path, families: int, seed: int, *, recent: bool = False, **settings: Any) -> "Trial":
        genome = write_copy_genome(folder, families=families, seed=seed, recent=recent)
        _simulate_once(folder, annotation=genome.expressed, fasta=genome.donor, format="fastq", seed=seed, **settings)
        return cls(folder, genome.fasta, genome.annotation, genome.families)

    @classmethod
    def on_genome(cls, folder: Path, fasta: Path, annotation: Path, **settings: Any) -> "Trial":
        _simulate_once(folder, annotation=annotation, fasta=fasta, format="fastq", **settings)
        return cls(folder, fasta, annotation)

    @classmethod
    def placed(cls, folder: Path, **settings: Any) -> "Trial":
        """With the simulator's own placements, which an ideal aligner would report."""
        _simulate_once(folder, **settings)
        return cls(folder, folder / "genome.fa", folder / "genes.gtf", folder / "true_families.csv")

    @property
    def reads(self) -> list[Path]:
        return sorted(self.folder.glob(f"{SAMPLE}_R?.fastq.gz"))

    @property
    def origins(self) -> pa.Table:
        return pyarrow.parquet.read_table(self.folder / f"{SAMPLE}.origins.parquet")

    def aligned(self, aligner: str, name: str, indexes: Path | None = None) -> Path:
        bam = self.folder / f"{name}.bam"
        return align(aligner, self.fasta, self.annotation, self.reads, bam, indexes or self.folder)


class Truth(NamedTuple):
    """For each locus. One that mostly holds reads of its own DNA or intron is neither."""

    is_expressed: Mask  # a transcript's fragment came from it
    is_spurious: Mask  # it holds fragments, but is not expressed, nor are half of them its own background
    has_background: Mask  # a fragment came from its own DNA or intron


class Examples(NamedTuple):
    """The linked loci of one analysis that are either expressed or spurious."""

    evidence: str
    features: Columns
    is_spurious: Mask
    is_gene: Mask
    families: Longs
    assistant_families: Longs


def truth_of(analysis: Analysis, origins: pa.Table) -> Truth:
    survey = analysis.survey
    loci, origins = survey.loci, origins.filter(pc.is_valid(origins["chrom"]))

    def ends_within(chosen: pa.Table, strands: Longs) -> Longs:
        found = np.zeros(len(loci.strands), np.int64)
        for strand, sign in (("+", 1), ("-", -1)):
            own = chosen.filter(pc.equal(chosen["strand"], strand))
            ends = np.sort(np.concatenate(positions_of(survey.axis, own)))
            inside = np.searchsorted(ends, loci.stops) - np.searchsorted(ends, loci.starts)
            found += np.bincount(loci.owners, inside, len(found)).astype(np.int64) * (strands * sign >= 0)
        return found

    is_transcript = pc.equal(origins["source"], "transcript")
    is_expressed = ends_within(origins.filter(is_transcript), loci.strands) > 0
    background = ends_within(origins.filter(pc.invert(is_transcript)), 0 * loci.strands)
    # A fragment has two ends.
    return Truth(is_expressed, ~is_expressed & (background < survey.graph.fragments), background > 0)


def examples_of(trial: Trial, bam: Path, *, assembled: bool) -> Iterator[Examples]:
    """With the trial's genes and perhaps StringTie's, each with the FASTA and without."""
    for annotation in [trial.annotation, assemble(bam)] if assembled else [trial.annotation]:
        with connect() as study, warnings.catch_warnings():
            warnings.simplefilter("ignore", RnaduckWarning)
            study.load(bam, annotation=annotation)
            [(sample_id,)] = study.sql("SELECT sample_id FROM samples").fetchall()
            plain = Analysis.of(study.connection, "memory", [sample_id])
            for analysis in (plain, dataclasses.replace(plain, fasta=trial.fasta)):
                yield _examples(analysis, trial)


def _examples(analysis: Analysis, trial: Trial) -> Examples:
    graph, families, truth = analysis.survey.graph, _families(analysis, trial), truth_of(analysis, trial.origins)
    is_known = ((truth.is_expressed | truth.is_spurious) & (graph.fragments > 0))[graph.is_linked]
    loci, assistants = np.flatnonzero(graph.is_linked)[is_known], graph.links.targets[graph.decisive[is_known]]
    return Examples(
        analysis.evidence.kind,
        {name: column[is_known] for name, column in analysis.features.items()},
        truth.is_spurious[loci],
        loci < analysis.survey.loci.genes,
        families[loci],
        families[loci if trial.families else assistants],
    )


def _families(analysis: Analysis, trial: Trial) -> Longs:
    """The family of the nearest known locus; without any, a number for the neighbourhood."""
    loci, axis = analysis.survey.loci, analysis.survey.axis
    starts = np.r_[loci.starts, 0][loci.first_exon[:-1]]
    if trial.families is None:
        return np.asarray(starts // _NEIGHBOURHOOD)
    members = pyarrow.csv.read_csv(trial.families)
    first, last = positions_of(axis, members)
    order = np.argsort(first)
    borders = (last[order][:-1] + first[order][1:]) // 2
    return np.asarray(to_numpy(members["family"])[order][np.searchsorted(borders, starts)])


def positions_of(axis: Axis, rows: pa.Table) -> tuple[Longs, Longs]:
    codes, chroms = dictionary_codes(rows["chrom"])
    shifts = axis.ranges(chroms)[codes, 0] - 1
    return shifts + to_numpy(rows["start"]), shifts + to_numpy(rows["stop"])


def _simulate_once(folder: Path, **settings: Any) -> None:
    if not (folder / "samples.csv").exists():
        simulate(folder, samples=1, overwrite=True, **settings)
