"""A titration of two cell lines, in the design of Holik et al. (2017). The sizes of its effects are our own."""

import dataclasses
import itertools
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rnaduck.annotation import read_annotation
from rnaduck.errors import RnaduckError
from rnaduck.simulator import truth
from rnaduck.simulator.aligner import Aligner
from rnaduck.simulator.expression import Expression
from rnaduck.simulator.gene_models import write_gtf
from rnaduck.simulator.genome import Floats
from rnaduck.simulator.library import Library
from rnaduck.simulator.settings import Settings
from rnaduck.simulator.world import Source, World, build_world
from rnaduck.simulator.writer import write_library

_PROPORTIONS = (1, 0.75, 0.5, 0.25, 0)
# The culture that each replicate is from. R2D is a part of R2's mixtures that was left to degrade.
_CULTURES = {"R1": "R1", "R2": "R2", "R2D": "R2", "R3": "R3"}
_DEFAULTS: dict[str, Any] = {"changed": 0.7, "log2_fold_change": (0.1, 2.5), "dispersion": 0.01, "paired": False}
_OPTIONS = ("seed", "genes", "fragments", "read_length", *_DEFAULTS)
_ONE_LINE_ONLY, _ONE_LINE_LOG2FC = 0.06, 9  # of the changed genes
_PREPARATION_DISPERSION = 5e-4
_CAPTURE_SPREAD, _DECAY_SPREAD = 0.3, 0.1  # standard deviations of natural logs
_GTF, _SHEET, _COUNTS, _TRUE_GENES = "genes.gtf", "samples.csv", "counts.csv", "true_genes.csv"


class _Kit(NamedTuple):
    settings: dict[str, Any]
    noncoding_capture: float
    needs_tail: bool  # so that of a broken transcript it catches the 3' end only


_KITS = {
    "polya": _Kit({"intronic": 0.06, "intergenic": 0.02, "strand": "none"}, 0.3, needs_tail=True),
    "total": _Kit({"intronic": 0.3, "intergenic": 0.05, "strand": "reverse"}, 1, needs_tail=False),
}


@dataclass(frozen=True)
class MixtureSimulation:
    """The files of a simulated titration."""

    directory: Path
    annotation: Path
    samples: Path
    counts: Path
    """A matrix of the fragments that truly come from each gene's transcripts."""
    true_genes: Path
    """Each gene's `m`: the log2 ratio of the line that `proportion` measures over the other."""


def simulate_mixtures(
    directory: str | os.PathLike[str], *, reads: bool = True, overwrite: bool = False, **options: Any
) -> MixtureSimulation:
    """Write 40 libraries: five proportions, three replicates and a degraded one, each as poly-A and as total RNA.

    Without `reads` there are no BAM files, and depth costs nothing. `options` are these fields of `Settings`: seed,
    genes, fragments, read_length, paired, changed, log2_fold_change and dispersion.

    >>> study = simulate_mixtures("titration", reads=False, genes=5000, fragments=10_000_000)
    """
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise RnaduckError(f"A titration has no setting {unknown[0]}. Its settings are {', '.join(_OPTIONS)}.")
    settings, folder = Settings(**_DEFAULTS | options, multimapped=0.05, decay="exponential"), Path(directory)
    sheet = [
        {
            "sample": f"{replicate}_{round(100 * share):03}_{kit}",
            "condition": f"p{round(100 * share):03}",
            "proportion": share,
            "replicate": replicate,
            "degraded": replicate != _CULTURES[replicate],
            "kit": kit,
        }
        for kit, replicate, share in itertools.product(_KITS, _CULTURES, _PROPORTIONS)
    ]
    if reads:
        sheet = [row | {"bam": f"{row['sample']}.bam"} for row in sheet]
    outputs = [_GTF, _SHEET, _COUNTS, _TRUE_GENES, *(str(row["bam"]) for row in sheet if reads)]
    if not overwrite and (taken := [name for name in outputs if os.path.lexists(folder / name)]):
        raise RnaduckError(f"{folder} already holds {taken[0]}. Choose another folder, or ask to overwrite.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Files move into place only when all are whole.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".simulating-") as scratch:
            _write(Path(scratch), settings, sheet)
            for name in outputs:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise RnaduckError(f"Cannot write the study to {folder}: {error.strerror or error}.") from error
    return MixtureSimulation(folder, *(folder / name for name in (_GTF, _SHEET, _COUNTS, _TRUE_GENES)))


def _write(folder: Path, settings: Settings, sheet: list[dict[str, Any]]) -> None:
    write_gtf(folder / _GTF, settings)
    world = build_world(read_annotation(folder / _GTF), settings)
    lines, ratios = _draw_lines(world)
    genes = truth.genes(world).select(["gene_id", "gene_name", "biotype", "dispersion"])
    counts = {"gene_id": genes["gene_id"]}
    for row, library in zip(sheet, _libraries(world, lines, sheet), strict=True):
        if "bam" in row:
            counts[row["sample"]] = write_library(library, [folder / row["bam"]], None, 1, lambda _: None)[0][0]
        else:
            drawn = settings.random(f"counts {library.sample}").multinomial(settings.fragments, library.chain_shares)
            exonic = world.sources == Source.TRANSCRIPT
            counts[row["sample"]] = np.bincount(world.genes[exonic], drawn[exonic], len(genes)).astype(np.int64)
    pyarrow.csv.write_csv(pa.table(counts), folder / _COUNTS)
    pyarrow.csv.write_csv(pa.Table.from_pylist(sheet), folder / _SHEET)
    pyarrow.csv.write_csv(genes.append_column("m", pa.array(ratios)), folder / _TRUE_GENES)


def _draw_lines(world: World) -> tuple[Floats, Floats]:
    """Each line's shares of its fragments, and their log2 ratios."""
    shares, changes = world.expression.shares, world.expression.log2_fold_changes
    alone = world.settings.random("one line only").random(len(shares)) < _ONE_LINE_ONLY
    changes = np.where(alone, np.sign(changes) * _ONE_LINE_LOG2FC, changes)
    lines = shares * np.exp2(np.minimum([changes, -changes], 0))
    totals = lines.sum(axis=1, keepdims=True)
    return lines / totals, changes - np.log2(totals[0] / totals[1])


def _libraries(world: World, lines: Floats, sheet: list[dict[str, Any]]) -> Iterator[Library]:
    """A replicate's mixtures share its two cultures, and the two kits share a mixture."""
    settings, aligner, size = world.settings, Aligner(world), lines.shape[1]
    unchanged = np.zeros(size)
    coding = np.array(world.annotation.genes["biotype"].to_pylist()) == "protein_coding"
    fragility = settings.random("fragility").uniform(0.05, 0.5, size)
    for row in sheet:
        kit, share = _KITS[row["kit"]], row["proportion"]
        random = settings.random(f"culture {_CULTURES[row['replicate']]}")
        first, second = (
            Expression(line, unchanged, world.expression.dispersions).draw(False, random) for line in lines
        )
        levels = share * first / first.sum() + (1 - share) * second / second.sum()
        levels *= settings.random(f"kit {row['kit']}").lognormal(0, _CAPTURE_SPREAD, size)
        levels *= np.where(coding, 1, kit.noncoding_capture)
        half_points: Floats | None = None
        if row["degraded"]:
            decay = settings.random(f"decay {row['condition']}")
            levels *= decay.lognormal(0, _DECAY_SPREAD, size)
            half_points = np.asarray(fragility * decay.uniform(0.5, 1.8, size)) if kit.needs_tail else None
        prepared = dataclasses.replace(
            world,
            settings=dataclasses.replace(settings, **kit.settings),
            expression=Expression(levels, unchanged, np.full(size, _PREPARATION_DISPERSION)),
        )
        yield Library(prepared, aligner, row["sample"], False, half_points)
