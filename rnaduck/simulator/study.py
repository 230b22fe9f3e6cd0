"""A whole simulated study, as a folder of files."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rnaduck.annotation import read_annotation
from rnaduck.errors import RnaduckError
from rnaduck.progress import progress_bar
from rnaduck.simulator import truth
from rnaduck.simulator.aligner import Aligner
from rnaduck.simulator.gene_models import write_gtf
from rnaduck.simulator.genome import Floats
from rnaduck.simulator.library import Library, tune_multimapping
from rnaduck.simulator.retention import draw_half_points
from rnaduck.simulator.settings import Settings
from rnaduck.simulator.world import World, build_world
from rnaduck.simulator.writer import write_library

_GTF, _FASTA, _SHEET = "genes.gtf", "genome.fa", "samples.csv"
_TRUE_GENES, _TRUE_FAMILIES, _TRUE_COUNTS = "true_genes.csv", "true_families.csv", "true_counts.csv"
_TRUE_DEGRADATION = "true_degradation.csv"


@dataclass(frozen=True)
class Simulation:
    """The files of a simulated study. Each dictionary is keyed by sample."""

    directory: Path
    annotation: Path
    fasta: Path | None
    """None for a made-up genome too large to keep."""
    samples: Path
    reads: dict[str, list[Path]]
    """One BAM file, or a FASTQ file for each mate."""
    records: dict[str, int]
    true_genes: Path
    true_families: Path
    true_counts: Path
    true_degradation: Path | None
    origins: dict[str, Path]


def simulate(
    directory: str | os.PathLike[str],
    *,
    threads: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> Simulation:
    """Write a study of control and treated samples, with its truth. `options` are the fields of `Settings`.

    >>> study = simulate("study", seed=7, samples=4, paired=False)
    >>> study.reads["treated_2"]
    [PosixPath('study/treated_2.bam')]
    """
    settings, folder = Settings(**options), Path(directory)
    if threads is not None and threads < 1:
        raise RnaduckError(f"threads must be at least 1, not {threads}.")
    conditions = _conditions(settings.samples)
    suffixes = [".bam"] if settings.format == "bam" else [f"_R{mate + 1}.fastq.gz" for mate in range(settings.mates)]
    reads = {sample: [sample + suffix for suffix in suffixes] for sample in conditions}
    origins = {sample: f"{sample}.origins.parquet" for sample in conditions if settings.origins}
    outputs = [_SHEET, _TRUE_GENES, _TRUE_FAMILIES, _TRUE_COUNTS, *origins.values()]
    outputs += [name for names in reads.values() for name in names]
    outputs += [name for name, given in ((_GTF, settings.annotation), (_FASTA, settings.fasta)) if given is None]
    outputs += [_TRUE_DEGRADATION] if settings.degradation else []
    if not overwrite and (taken := [name for name in outputs if os.path.lexists(folder / name)]):
        raise RnaduckError(f"{folder} already holds {taken[0]}. Choose another folder, or ask to overwrite.")

    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Files move into place only when all are whole.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".simulating-") as scratch:
            staging = Path(scratch)
            world, aligner = _write_world(staging, settings)
            half_points = _write_degradation(staging, world, conditions)
            records, counts = {}, []
            total = settings.fragments * len(conditions)
            with progress_bar("Simulating", total, unit=" fragments", show=progress) as bar:
                for sample, condition in conditions.items():
                    tallies, records[sample] = write_library(
                        Library(world, aligner, sample, condition == "treated", half_points.get(sample)),
                        [staging / name for name in reads[sample]],
                        staging / origins[sample] if origins else None,
                        threads or os.cpu_count() or 1,
                        bar.update,
                    )
                    counts.append(truth.counts(world, sample, tallies))
            pyarrow.csv.write_csv(pa.concat_tables(counts), staging / _TRUE_COUNTS)
            _write_sheet(staging / _SHEET, settings, conditions, reads)
            for path in sorted(staging.iterdir()):
                path.replace(folder / path.name)
    except OSError as error:
        raise RnaduckError(f"Cannot write the study to {folder}: {error.strerror or error}.") from error
    return Simulation(
        directory=folder,
        annotation=Path(settings.annotation or folder / _GTF),
        fasta=None if world.genome.repeats else Path(settings.fasta or folder / _FASTA),
        samples=folder / _SHEET,
        reads={sample: [folder / name for name in names] for sample, names in reads.items()},
        records=records,
        true_genes=folder / _TRUE_GENES,
        true_families=folder / _TRUE_FAMILIES,
        true_counts=folder / _TRUE_COUNTS,
        true_degradation=folder / _TRUE_DEGRADATION if settings.degradation else None,
        origins={sample: folder / name for sample, name in origins.items()},
    )


def _conditions(samples: int) -> dict[str, str]:
    sizes = {"control": samples - samples // 2, "treated": samples // 2}
    return {f"{condition}_{index + 1}": condition for condition, size in sizes.items() for index in range(size)}


def _write_world(folder: Path, settings: Settings) -> tuple[World, Aligner]:
    if settings.annotation is None:
        write_gtf(folder / _GTF, settings)
    world = build_world(read_annotation(settings.annotation or folder / _GTF), settings)
    aligner = Aligner(world)
    world = tune_multimapping(world, aligner)
    if settings.fasta is None and not world.genome.repeats:
        world.genome.write_fasta(folder / _FASTA)
    pyarrow.csv.write_csv(truth.genes(world), folder / _TRUE_GENES)
    pyarrow.csv.write_csv(truth.families(world), folder / _TRUE_FAMILIES)
    return world, aligner


def _write_degradation(folder: Path, world: World, conditions: dict[str, str]) -> dict[str, Floats]:
    """Returns each sample's half points, if degradation was asked for."""
    settings = world.settings
    if settings.degradation is None:
        return {}
    treated = np.array([condition == "treated" for condition in conditions.values()])
    drawn = draw_half_points(settings.degradation, len(world.annotation.genes), treated, settings.random("degradation"))
    half_points = dict(zip(conditions, drawn.T, strict=True))
    tables = [truth.degradation(world, sample, points) for sample, points in half_points.items()]
    pyarrow.csv.write_csv(pa.concat_tables(tables), folder / _TRUE_DEGRADATION)
    return half_points


def _write_sheet(path: Path, settings: Settings, conditions: dict[str, str], reads: dict[str, list[str]]) -> None:
    files = ["bam"] if settings.format == "bam" else [f"fastq_{mate + 1}" for mate in range(settings.mates)]
    rows = [["sample", *files, "condition"], *([sample, *reads[sample], conditions[sample]] for sample in conditions)]
    path.write_text("".join(",".join(row) + "\n" for row in rows), newline="\n")
