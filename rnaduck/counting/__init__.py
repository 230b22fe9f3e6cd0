"""`rnaduck count`: featureCounts' job, by the same pass and the same SQL as `counts`, without a database."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.annotation import read_annotation
from rnaduck.chromosomes import read_aliases
from rnaduck.counting.flags import Flags
from rnaduck.counting.junctions import COUNTED_CLASSES, count_junctions, write_junctions
from rnaduck.counting.output import describe_features, describe_genes, write_summary, write_table
from rnaduck.counting.pairedness import begins_with_pairs, check_pairedness
from rnaduck.errors import RnaduckError, warn
from rnaduck.files import Drafts, refuse_to_overwrite
from rnaduck.lanes import in_lanes, make_cores, total_size
from rnaduck.library import Reading, classify
from rnaduck.progress import progress_bar
from rnaduck.reads.assigned import AssignedPages
from rnaduck.reads.exon_index import index_exons
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.scan import ScanSettings
from rnaduck.reads.source import STANDARD_INPUT
from rnaduck.rules import rules_for
from rnaduck.surveying import survey
from rnaduck.udfs.columns import from_numpy, to_numpy
from rnaduck.version import __version__

PathLike = str | os.PathLike[str]

# Under -f there are millions of assignments, which take longer to store than to make. So one pass gives both the
# table and the summary, in which a placement's rows share it between them.
_TOTALS = """
SELECT
    status,
    if(status = 'assigned', gene_key, NULL) AS gene_key,
    fsum(weight * placements) AS count,
    fsum(placements / greatest(genes, 1)) AS placements
FROM assigned
GROUP BY ALL
"""


class _Counted(NamedTuple):
    counts: NDArray[Any]
    statuses: dict[str, int]
    junctions: pa.Table | None
    warnings: list[str]


def count(
    files: PathLike | Sequence[PathLike],
    annotation: PathLike,
    output: PathLike,
    *,
    aliases: PathLike | None = None,
    threads: int | None = None,
    command: Sequence[str] = (),
    progress: bool = False,
    **flags: Any,
) -> None:
    """Write featureCounts' table to `output`, and beside it the summary and, if asked for, the junctions.

    `flags` are the fields of `rnaduck.counting.flags.Flags`. `command` is quoted in the table's first line.

    >>> count(["a.bam", "b.bam"], "genes.gtf", "counts.txt", paired=True, count_pairs=True, strand="2")
    """
    settings, cores = Flags(**flags), make_cores(threads)
    given = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    paths, strands = [Path(name) for name in given], settings.strands(len(given))
    _check_inputs(given, settings)
    names = ["STDIN" if name == STANDARD_INPUT else name for name in given]
    outputs = [Path(os.fspath(output) + suffix) for suffix in ("", ".summary", ".jcounts")[: 2 + settings.junctions]]
    for path in outputs:
        refuse_to_overwrite(path, [*paths, *(Path(other) for other in (annotation, aliases) if other)])
    alias_map = read_aliases(None if aliases is None else Path(aliases))
    extras = list(dict.fromkeys(name.strip() for name in settings.extra_attributes.split(",") if name.strip()))

    with Drafts() as stack:
        table, summary, *junctions = map(stack.add, outputs)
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
        if junctions:
            write_junctions(junctions[0], genes, names, [file.junctions for file in counted])
    for file in counted:
        for message in file.warnings:
            warn(message)


def _check_inputs(names: Sequence[str], flags: Flags) -> None:
    """What can be refused before the annotation is read."""
    if not names:
        raise RnaduckError("Name at least one file of alignments.")
    if names.count(STANDARD_INPUT) > 1:
        raise RnaduckError("Standard input can be read only once.")
    if missing := [name for name in names if name != STANDARD_INPUT and not Path(name).exists()]:
        raise RnaduckError(f"Cannot find {', '.join(missing)}.")
    for name in names:
        if any(character in name for character in "\t\r\n"):
            raise RnaduckError(f"{name!r} cannot head a column: it has a tab or a line break.")
        if not flags.paired and name != STANDARD_INPUT:
            check_pairedness(Path(name), declared=False, found=begins_with_pairs(Path(name)))


def _count_file(path: Path, strand: str, flags: Flags, reading: Reading) -> _Counted:
    scan = ScanSettings(flags.geometry(strand), join_mates=flags.joins_mates, describe_multireads=False)
    spool = PageSpool(reading.space) if flags.junctions else None
    library = classify(path, dataclasses.replace(reading, settings=scan), spool, checksum=False)
    pages = spool and AssignedPages(spool, library.segments.contig_edges, reading.space)
    with rules_for(library, reading.cores) as rules:
        survey(rules, library, strand, reading.index)
        if library.facts["records"]:
            check_pairedness(path, declared=flags.paired, found=library.facts["paired"])
        scratch = rules.scratch
        scratch.execute(f"CREATE VIEW assigned AS FROM _rna.assignments({flags.rules()})")
        for classes in rules.sections():
            rules.add_up("totals", _TOTALS, "status", "gene_key")
            if pages:
                pages.add_section(classes, scratch.sql(COUNTED_CLASSES).to_arrow_table())
        statuses = dict(scratch.sql("SELECT status, fsum(placements)::BIGINT FROM totals GROUP BY status").fetchall())
        totals = scratch.sql("SELECT gene_key, count FROM totals WHERE gene_key IS NOT NULL").to_arrow_table()
        junctions = pages and count_junctions(pages, library.tables["contigs"], reading.space)
    counts = np.zeros(reading.index.gene_count, np.float64 if flags.fraction else np.int64)
    counts[to_numpy(totals["gene_key"])] = to_numpy(totals["count"])
    return _Counted(counts, statuses, junctions, library.warnings)
