"""`rnaduck count`: featureCounts' job, by the same pass and the same SQL as `counts`, without a database."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnaduck.annotation import read_annotation
from rnaduck.catalog import script
from rnaduck.chromosomes import read_aliases
from rnaduck.columns import from_numpy, to_numpy
from rnaduck.counting.flags import Flags
from rnaduck.counting.output import describe_features, describe_genes, write_summary, write_table
from rnaduck.errors import RnaduckError, warn
from rnaduck.files import refuse_to_overwrite, written_whole
from rnaduck.lanes import in_lanes, make_cores, total_size
from rnaduck.library import Reading, classify, rules_for
from rnaduck.progress import progress_bar
from rnaduck.reads.exon_index import index_exons
from rnaduck.reads.scan import ScanSettings
from rnaduck.reads.source import STANDARD_INPUT
from rnaduck.version import __version__

PathLike = str | os.PathLike[str]


class _Counted(NamedTuple):
    counts: NDArray[Any]
    statuses: dict[str, int]
    warnings: list[str]


def count(
    files: Sequence[PathLike],
    annotation: PathLike,
    output: PathLike,
    *,
    aliases: PathLike | None = None,
    threads: int | None = None,
    command: Sequence[str] = (),
    progress: bool = False,
    **flags: Any,
) -> None:
    """Write featureCounts' table to `output`, and its summary beside it.

    `flags` are the fields of `rnaduck.counting.flags.Flags`. `command` is quoted in the table's first line.

    >>> count(["a.bam", "b.bam"], "genes.gtf", "counts.txt", paired=True, count_pairs=True, strand="2")
    """
    settings, cores = Flags(**flags), make_cores(threads)
    names = [os.fspath(file) for file in files]
    paths, strands = [Path(name) for name in names], settings.strands(len(names))
    if missing := [name for name in names if name != STANDARD_INPUT and not Path(name).exists()]:
        raise RnaduckError(f"Cannot find {', '.join(missing)}.")
    outputs = [Path(output), Path(f"{os.fspath(output)}.summary")]
    for path in outputs:
        refuse_to_overwrite(path, [*paths, Path(annotation)])
    alias_map = read_aliases(None if aliases is None else Path(aliases))
    extras = list(dict.fromkeys(name.strip() for name in settings.extra_attributes.split(",") if name.strip()))

    with contextlib.ExitStack() as stack:
        table, summary = (stack.enter_context(written_whole(path)) for path in outputs)
        genes = read_annotation(
            annotation,
            format=settings.format,
            feature_type=settings.feature_type,
            gene_attribute=settings.gene_attribute,
            extra_attributes=extras,
            details=False,
            threads=cores.count,
        )
        exons, row_count = genes.exons, genes.genes.num_rows
        if settings.by_feature:
            row_count = exons.num_rows
            exons = exons.drop_columns("gene_key").append_column("gene_key", from_numpy(np.arange(row_count)))
        bar = stack.enter_context(progress_bar("Counting", total_size(paths), unit="B", show=progress))
        reading = Reading(index_exons(exons, row_count), cores, aliases=alias_map, on_progress=bar.update)
        jobs = list(zip(paths, strands, strict=True))
        with in_lanes(lambda job: _count_file(*job, settings, reading), jobs, cores) as results:
            with cores.one():
                described = (describe_features if settings.by_feature else describe_genes)(genes, extras)
            counted = list(results)
        quoted = "".join(f'"{word}" ' for word in command).replace("\n", " ")
        comment = f"Program:rnaduck v{__version__}; Command:{quoted}"
        write_table(table, comment, described, names, [file.counts for file in counted])
        write_summary(summary, names, [file.statuses for file in counted], settings.non_split_only)
    for file in counted:
        for message in file.warnings:
            warn(message)


def _count_file(path: Path, strand: str, flags: Flags, reading: Reading) -> _Counted:
    scan = ScanSettings(flags.geometry(strand), join_mates=flags.count_pairs, describe_multireads=False)
    library = classify(path, dataclasses.replace(reading, settings=scan), None, checksum=False)
    with rules_for(library, strand, reading) as scratch:
        if library.facts["paired"] and not flags.paired:
            raise RnaduckError(
                f"{path} has paired reads. Add -p --countReadPairs to count pairs, or -p to count mates."
            )
        if flags.paired and not library.facts["paired"] and library.facts["records"]:
            raise RnaduckError(f"{path} has no paired reads. Leave out -p.")
        rules = flags.rules()
        arguments = ", ".join(f"{name} := ${name}" for name in rules)
        scratch.execute(f"CREATE TABLE assigned AS FROM _rna.assignments({arguments})", rules)
        statuses = dict(scratch.execute("SELECT status, placements FROM _rna.status_totals('assigned')").fetchall())
        totals = scratch.sql(script("steps/gene_totals")).to_arrow_table()
    counts = np.zeros(len(reading.index.gene_is_reversed), np.float64 if flags.fraction else np.int64)
    counts[to_numpy(totals["gene_key"])] = to_numpy(totals["count"])
    return _Counted(counts, statuses, library.warnings)
