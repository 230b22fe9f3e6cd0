"""`load`: builds a part for each sample that the plan names, and merges the parts one by one."""

import contextlib
import dataclasses
import functools
import itertools
import json
import operator
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from rnaduck import database as db
from rnaduck import resources
from rnaduck.annotation import Annotation
from rnaduck.errors import RnaduckError, warn
from rnaduck.gene_maps import GeneMaps, make_gene_maps, stored_annotation
from rnaduck.importing import carry_over, counted_genes, has_gene_counts, store_import
from rnaduck.lanes import count_lanes, in_lanes, total_size
from rnaduck.library import Reading
from rnaduck.migration import create_study
from rnaduck.options import LoadOptions, PathLike
from rnaduck.parts import Contents, Part, merge_part, remove_reads, stamp_of
from rnaduck.planning import Plan, make_plan
from rnaduck.progress import progress_bar
from rnaduck.reads.kept import SEQUENCES
from rnaduck.reads.scan import ScanSettings
from rnaduck.reads.stages import Cores
from rnaduck.recounting import rebuild_part
from rnaduck.resources import Resources
from rnaduck.results import drop_results
from rnaduck.samples import describe_samples, put_in_order, store_samples, stored_sample_ids
from rnaduck.settling import build_part
from rnaduck.udfs.machine import visible_cores

Turn = Callable[[], contextlib.AbstractContextManager[None]]


def load(connection: db.Connection, options: LoadOptions, scan: ScanSettings | None = None) -> None:
    with resources.with_cluster(resources.current(options.threads, options.memory), options.scheduler) as allowed:
        lanes = count_lanes(allowed)
        memory = allowed.memory_for_writing(lanes) if allowed.memory_is_given or db.is_on_disk(connection) else None
        with resources.writing(connection, allowed.threads, memory):
            _load(connection, options, make_plan(connection, options, allowed.threads), allowed, scan or ScanSettings())


def _load(connection: db.Connection, options: LoadOptions, plan: Plan, allowed: Resources, scan: ScanSettings) -> None:
    cores = Cores(allowed.threads)
    if plan.moved:
        rows = [(str(file), stamp_of(file), key) for key, file in plan.moved.items()]
        with db.transaction(connection):
            connection.executemany("UPDATE _rna.libraries SET path = ?, stamp = ? WHERE library_key = ?", rows)
    size = total_size([library.path for libraries in plan.to_read for library in libraries])
    uses_stored = plan.is_study and (plan.to_read or plan.to_recount) and not plan.annotation
    maps = make_gene_maps(connection, stored_annotation(connection) if uses_stored else plan.annotation)
    if plan.to_read and not maps.exons.gene_count:
        warn("There is no annotation, so the reads are stored but not counted. Load one with --annotation.")
    scan = dataclasses.replace(scan, keep_records=bool(plan.keep))
    with progress_bar("Reading alignments", size, unit="B", show=options.progress and bool(plan.to_read)) as bar:
        reading = Reading(
            maps.exons, cores, scan, plan.aliases, _path(options.fasta), SEQUENCES in plan.keep, bar.update, maps
        )
        with _parts(connection, plan, options, reading, allowed) as parts:
            _store(connection, plan, options, maps, parts, _turn_to_write(connection, cores))


@contextlib.contextmanager
def _parts(
    connection: db.Connection, plan: Plan, options: LoadOptions, reading: Reading, allowed: Resources
) -> Iterator[Iterator[Part | Contents]]:
    """Samples that are counted again come first. Only this process can read them, so they never go to a cluster."""
    client = allowed.client
    jobs = [functools.partial(rebuild_part, connection.cursor(), *job, reading) for job in plan.to_recount.items()]
    if client is None:
        jobs += [functools.partial(build_part, job, reading, options.alignments, plan.keep) for job in plan.to_read]
    with in_lanes(operator.call, jobs, reading.cores, count_lanes(allowed)) as parts:
        if client is None or not plan.to_read:
            yield parts
            return
        from rnaduck.cluster import build_parts

        with contextlib.closing(build_parts(client, plan.to_read, reading, options.alignments, plan.keep)) as arriving:
            yield itertools.chain(parts, arriving)


def _turn_to_write(connection: db.Connection, cores: Cores) -> Turn:
    """Where the kernel would run more threads at once than are allowed, DuckDB takes half from the readers."""
    share = max(1, cores.count // 2) if cores.count < visible_cores() else 0
    if share:
        connection.execute("SET threads = ?", [share])

    @contextlib.contextmanager
    def turn() -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for _ in range(share):
                held.enter_context(cores.one())
            yield

    return turn


def _store(
    connection: db.Connection,
    plan: Plan,
    options: LoadOptions,
    maps: GeneMaps,
    parts: Iterator[Part | Contents],
    turn: Turn,
) -> None:
    # The first sample shares a transaction with the rest, so that a load that fails at once changes nothing.
    # A new annotation or alias must reach all stored samples at once.
    together = None if plan.to_recount or (plan.annotation and plan.has_reads) else 1
    with contextlib.ExitStack() as committing, db.transaction(connection):
        with turn():
            _prepare(connection, plan, options, maps)
        for part in itertools.islice(parts, together):
            with turn():
                _add_sample(connection, part, plan, options)
        _refuse_mixed_references(connection)
        committing.enter_context(turn())
    for part in parts:
        with turn(), db.transaction(connection):
            _add_sample(connection, part, plan, options)
            _refuse_mixed_references(connection)


def _refuse_mixed_references(connection: db.Connection) -> None:
    query = "SELECT max(path) FROM _rna.libraries WHERE reference IS NOT NULL GROUP BY reference ORDER BY reference"
    if len(paths := connection.execute(query).fetchall()) > 1:
        raise RnaduckError(
            f"{paths[0][0]} is aligned to a genome and {paths[1][0]} to transcripts. The difference in counting would "
            "pass for changes in expression, so load them into two studies."
        )


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given).absolute()


def _prepare(connection: db.Connection, plan: Plan, options: LoadOptions, maps: GeneMaps) -> None:
    """All of the plan that needs no pass over reads."""
    if not plan.is_study:
        create_study(connection)
    if plan.annotation:
        given = options.annotation or options.transcript_map
        name = str(Path(given).absolute()) if isinstance(given, str | os.PathLike) else "a data frame"
        _store_annotation(connection, plan.annotation, maps, name)
        drop_results(connection, "the new annotation")
    if plan.aliases:
        db.set_setting(connection, "aliases", json.dumps(plan.aliases))
    if options.fasta:
        db.set_setting(connection, "fasta", str(_path(options.fasta)))
    if plan.to_recount:
        drop_results(connection, "counting again")
    describe_samples(connection, plan.samples, plan.to_describe)
    for given in plan.imports:
        if samples := store_import(connection, given, options.replace):
            store_samples(connection, plan.samples, samples)
            drop_results(connection, f"loading {given.kind}")


def _store_annotation(connection: db.Connection, annotation: Annotation, maps: GeneMaps, path: str) -> None:
    imported_genes = counted_genes(connection) if has_gene_counts(connection) else None
    tables = {"genes": annotation.genes, "transcripts": annotation.transcripts, "exons": annotation.exons}
    for name, rows in (tables | maps.tables()).items():
        connection.execute(f"DELETE FROM _rna.{name}")
        db.insert(connection, f"_rna.{name}", rows)
    if imported_genes is not None:
        carry_over(connection, imported_genes)
    db.set_setting(connection, "annotation", annotation.checksum)
    db.record_step(connection, "load annotation", {"annotation": path}, {path: annotation.checksum})


def _add_sample(connection: db.Connection, part: Part | Contents, plan: Plan, options: LoadOptions) -> None:
    with contextlib.closing(part):
        remove_reads(connection, part.sample_id)
        merge_part(connection, part)
    is_recount, is_new = part.sample_id in plan.to_recount, part.sample_id not in stored_sample_ids(connection)
    if not is_recount:
        store_samples(connection, plan.samples, [part.sample_id])
        drop_results(connection, f"loading '{part.sample_id}'")
    if is_new and isinstance(part, Contents):  # Workers finish in any order.
        put_in_order(connection, plan.samples["sample_id"].to_pylist())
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
