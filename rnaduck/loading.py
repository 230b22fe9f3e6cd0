"""`load`: builds a part for each sample that the plan names, and merges the parts one by one."""

import contextlib
import dataclasses
import functools
import itertools
import operator
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from rnaduck import database as db
from rnaduck.annotation import Annotation
from rnaduck.chromosomes import read_aliases
from rnaduck.errors import RnaduckError, warn
from rnaduck.importing import carry_over, counted_genes, has_gene_counts, store_import
from rnaduck.lanes import in_lanes, make_cores, total_size
from rnaduck.library import Reading
from rnaduck.options import LoadOptions, PathLike
from rnaduck.parts import Part, build_part, merge_part, remove_reads
from rnaduck.planning import Plan, make_plan
from rnaduck.progress import progress_bar
from rnaduck.reads.exon_bins import ExonBins, bin_exons, bin_table
from rnaduck.reads.exon_index import ExonIndex, index_exons
from rnaduck.reads.kept import SEQUENCES
from rnaduck.reads.scan import ScanSettings
from rnaduck.recounting import rebuild_part
from rnaduck.results import drop_results
from rnaduck.samples import store_samples

# Left to itself DuckDB would keep gigabytes of what it has written, and be no faster for it.
_DEFAULT_MEMORY = "512MB"


def load(connection: db.Connection, options: LoadOptions, scan: ScanSettings | None = None) -> None:
    cores, aliases = make_cores(options.threads), read_aliases(_path(options.aliases))
    plan = make_plan(connection, options, cores.count)
    size = total_size([library.path for libraries in plan.to_read for library in libraries])
    with (
        _loading_settings(connection, cores.count, options.memory),
        progress_bar("Reading alignments", size, unit="B", show=options.progress and bool(plan.to_read)) as bar,
    ):
        index, bins = _exon_geometry(connection, plan)
        if plan.to_read and not index.chroms:
            warn("There is no annotation, so the reads are stored but not counted. Load one with --annotation.")
        scan = dataclasses.replace(scan or ScanSettings(), keep_records=bool(plan.keep))
        reading = Reading(index, cores, scan, aliases, _path(options.fasta), SEQUENCES in plan.keep, bar.update, bins)
        jobs = [functools.partial(rebuild_part, connection.cursor(), name, reading) for name in plan.to_recount]
        jobs += [functools.partial(build_part, job, reading, options.alignments, plan.keep) for job in plan.to_read]
        with in_lanes(operator.call, jobs, cores) as parts:
            # The first sample shares a transaction with the rest, so that a load that fails at once changes nothing.
            # A new annotation must reach all stored samples at once.
            with db.transaction(connection):
                _prepare(connection, plan, options, bin_table(bins, index))
                for part in itertools.islice(parts, len(jobs) if plan.annotation and plan.has_reads else 1):
                    _add_sample(connection, part, plan, options)
            for part in parts:
                with db.transaction(connection):
                    _add_sample(connection, part, plan, options)


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def _exon_geometry(connection: db.Connection, plan: Plan) -> tuple[ExonIndex, ExonBins]:
    if plan.annotation:
        exons, gene_count = plan.annotation.exons, plan.annotation.genes.num_rows
    elif plan.is_study and plan.to_read:
        exons = connection.sql("SELECT gene_key, chrom, start, stop, strand FROM _rna.exons").to_arrow_table()
        gene_count = db.value_of(connection, "SELECT count(*) FROM _rna.genes")
    else:
        no_exons = "SELECT 0 AS gene_key, '' AS chrom, 0 AS start, 0 AS stop, '' AS strand LIMIT 0"
        exons, gene_count = connection.sql(no_exons).to_arrow_table(), 0
    index = index_exons(exons, gene_count)
    return index, bin_exons(exons, index)


@contextlib.contextmanager
def _loading_settings(connection: db.Connection, threads: int, memory: str | None) -> Iterator[None]:
    # Nearly all that is written is integers, for which trying every compression would take a third longer.
    wanted = {"threads": str(threads), "force_compression": "bitpacking"}
    on_disk = db.value_of(connection, "SELECT path FROM duckdb_databases() WHERE database_name = current_database()")
    if memory or on_disk:
        wanted["memory_limit"] = memory or _DEFAULT_MEMORY
    before = {name: str(db.value_of(connection, "SELECT current_setting(?)", [name])) for name in wanted}
    try:
        for name, value in wanted.items():
            try:
                connection.execute(f"SET {name} = ?", [value])
            except duckdb.ParserException:
                raise RnaduckError(f"'{value}' is not an amount of memory. Write it as 2GB or 500MB.") from None
        yield
    finally:
        for name, value in before.items():
            connection.execute(f"SET {name} = ?", [value])


def _prepare(connection: db.Connection, plan: Plan, options: LoadOptions, bins: pa.Table) -> None:
    """All of the plan that needs no pass over reads."""
    if not plan.is_study:
        db.create_study(connection)
    if plan.annotation:
        _store_annotation(connection, plan.annotation, bins, str(Path(options.annotation or "").absolute()))
        drop_results(connection, "the new annotation")
    if plan.to_describe:
        store_samples(connection, plan.samples, plan.to_describe)
        drop_results(connection, "the changed sheet")
        db.record_step(connection, "change covariates", {"samples": plan.to_describe})
    for given in plan.imports:
        if samples := store_import(connection, given, options.replace):
            store_samples(connection, plan.samples, samples)
            drop_results(connection, f"loading {given.kind}")


def _store_annotation(connection: db.Connection, annotation: Annotation, bins: pa.Table, path: str) -> None:
    imported_genes = counted_genes(connection) if has_gene_counts(connection) else None
    tables = {"genes": annotation.genes, "transcripts": annotation.transcripts, "exons": annotation.exons}
    for name, rows in (tables | {"exon_bins": bins}).items():
        connection.execute(f"DELETE FROM _rna.{name}")
        db.insert(connection, f"_rna.{name}", rows)
    if imported_genes is not None:
        carry_over(connection, imported_genes)
    db.set_setting(connection, "annotation", annotation.checksum)
    db.record_step(connection, "load annotation", {"annotation": path}, {path: annotation.checksum})


def _add_sample(connection: db.Connection, part: Part, plan: Plan, options: LoadOptions) -> None:
    with contextlib.closing(part):
        remove_reads(connection, part.sample_id)
        merge_part(connection, part)
    is_recount = part.sample_id in plan.to_recount
    if not is_recount:
        store_samples(connection, plan.samples, [part.sample_id])
        drop_results(connection, f"loading '{part.sample_id}'")
    facts = [library.facts for library in part.libraries]
    parameters = {
        "sample_id": part.sample_id,
        "strand": [library["declared_strand"] for library in facts],
        "alignments": facts[0]["has_alignments"],
        "keep": facts[0]["kept"],
        "aliases": options.aliases,
    }
    checksums = {library["path"]: library["checksum"] for library in facts}
    db.record_step(connection, "recount sample" if is_recount else "load sample", parameters, checksums)
    for library in part.libraries:
        for message in library.warnings:
            warn(message)
