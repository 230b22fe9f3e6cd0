"""`load`: checks what it is given, builds a part for each new sample, and merges the parts one by one."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from rnaduck import database as db
from rnaduck.annotation import Annotation, read_annotation
from rnaduck.chromosomes import read_aliases
from rnaduck.errors import RnaduckError, warn
from rnaduck.lanes import in_lanes, make_cores, total_size
from rnaduck.library import Reading
from rnaduck.parts import Part, build_part, merge_part, remove_reads, stamp_of
from rnaduck.progress import progress_bar
from rnaduck.reads.exon_index import ExonIndex, index_exons
from rnaduck.reads.scan import ScanSettings
from rnaduck.results import drop_results
from rnaduck.samples import covariate_changes, store_samples, stored_sample_ids
from rnaduck.sheets import Library, Sheet, read_sheets

PathLike = str | os.PathLike[str]

STRANDS = ("auto", "none", "forward", "reverse")
# Left to itself DuckDB would keep gigabytes of what it has written, and be no faster for it.
_DEFAULT_MEMORY = "512MB"


@dataclass(frozen=True)
class LoadOptions:
    """The options of `Study.load`, which describes them."""

    files: Sequence[PathLike] = ()
    annotation: PathLike | None = None
    samples: Any = None
    strand: str = "auto"
    fasta: PathLike | None = None
    aliases: PathLike | None = None
    alignments: bool = True
    replace: bool = False
    threads: int | None = None
    memory: str | None = None
    progress: bool = False


def read_sheet(options: LoadOptions) -> Sheet:
    if options.strand not in STRANDS:
        raise RnaduckError(f"'{options.strand}' is not a strand. Use one of {', '.join(STRANDS)}.")
    given = options.samples
    sheet = read_sheets(given if isinstance(given, list | tuple) else [] if given is None else [given], options.files)
    if options.strand == "auto":
        return sheet
    libraries = [dataclasses.replace(library, strand=options.strand) for library in sheet.libraries]  # type: ignore[arg-type]
    return dataclasses.replace(sheet, libraries=libraries)


def load(connection: db.Connection, options: LoadOptions, scan: ScanSettings = ScanSettings()) -> None:  # noqa: B008
    sheet, cores, aliases = read_sheet(options), make_cores(options.threads), read_aliases(_path(options.aliases))
    if options.annotation is None and not sheet.samples.num_rows:
        raise RnaduckError("There is nothing to load. Give an annotation, alignment files, a sample sheet or counts.")
    is_study = db.format_version(connection) is not None
    stored = stored_sample_ids(connection) if is_study else set()
    jobs = _samples_to_read(connection, sheet, stored, options)
    changed_covariates = is_study and _check_covariates(connection, sheet, options.replace)

    annotation = None if options.annotation is None else read_annotation(options.annotation, threads=cores.count)
    if annotation and is_study and annotation.checksum == db.get_setting(connection, "annotation"):
        annotation = None
    if not (annotation or jobs or changed_covariates):
        return
    index = _exon_index(connection, annotation, is_study)
    if jobs and not index.chroms:
        warn("There is no annotation, so the reads are stored but not counted. Load one with --annotation.")

    size = total_size([library.path for job in jobs for library in job])
    with (
        _loading_settings(connection, cores.count, options.memory),
        progress_bar("Reading alignments", size, unit="B", show=options.progress) as bar,
    ):
        reading = Reading(index, cores, scan, aliases, _path(options.fasta), False, bar.update)
        with in_lanes(lambda job: build_part(job, reading, options.alignments), jobs, cores) as parts:
            # The first sample shares a transaction with all else, so that a load that fails at once changes nothing.
            with db.transaction(connection):
                if not is_study:
                    db.create_study(connection)
                if annotation:
                    _store_annotation(connection, annotation, options)
                if changed_covariates:
                    store_samples(connection, sheet.samples, sorted(stored))
                    drop_results(connection, "the changed sheet")
                    db.record_step(connection, "change covariates", {"columns": sheet.samples.column_names[1:]})
                for part in itertools.islice(parts, 1):
                    _add_sample(connection, part, sheet, options)
            for part in parts:
                with db.transaction(connection):
                    _add_sample(connection, part, sheet, options)


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def _samples_to_read(
    connection: db.Connection, sheet: Sheet, stored: set[str], options: LoadOptions
) -> list[list[Library]]:
    """The libraries of each sample that is new or has changed, in the sheet's order."""
    libraries: dict[str, list[Library]] = {sample_id: [] for sample_id in sheet.samples["sample_id"].to_pylist()}
    for library in sheet.libraries:
        libraries[library.sample_id].append(library)
    jobs = []
    for sample_id, given in libraries.items():
        if sample_id not in stored:
            if not given:
                raise RnaduckError(
                    f"Sample '{sample_id}' has no file. Give one in the sheet's bam column, or --counts."
                )
            jobs.append(given)
        elif given and (options.replace or not _is_loaded(connection, given, options.alignments)):
            if not options.replace:
                raise RnaduckError(
                    f"Sample '{sample_id}' is already in the study, from other or changed files or with other "
                    f"settings than {given[0].path}. Pass --replace to load it again, or give it another name."
                )
            jobs.append(given)
    return jobs


def _is_loaded(connection: db.Connection, given: list[Library], with_alignments: bool) -> bool:
    rows = db.rows_of(connection, "FROM _rna.libraries WHERE sample_id = ?", [given[0].sample_id])
    stored = {(row["path"], row["stamp"]): row for row in rows if row["stamp"]}
    return len(rows) == len(given) and all(
        (row := stored.get((str(library.path), stamp_of(library.path))))
        and library.strand in ("auto", row["strand"])
        and (row["has_alignments"] is not False or not with_alignments)
        for library in given
    )


def _check_covariates(connection: db.Connection, sheet: Sheet, replace: bool) -> bool:
    """Whether the sheet says anything new of the stored samples."""
    changes = covariate_changes(connection, sheet.samples)
    for sample_id, column, old, new in changes:
        if old is not None and not replace:
            raise RnaduckError(
                f"Sample '{sample_id}' has {column} '{old}' in the study, but '{new}' in the sheet. "
                "Pass --replace to change it."
            )
    return bool(changes)


def _exon_index(connection: db.Connection, annotation: Annotation | None, is_study: bool) -> ExonIndex:
    if annotation:
        return index_exons(annotation.exons, annotation.genes.num_rows)
    exons = "SELECT gene_key, chrom, start, stop, strand FROM _rna.exons"
    if is_study:
        return index_exons(
            connection.sql(exons).to_arrow_table(), db.value_of(connection, "SELECT count(*) FROM _rna.genes")
        )
    return index_exons(
        connection.sql("SELECT 0 gene_key, '' chrom, 0 AS start, 0 stop, '' strand LIMIT 0").to_arrow_table(), 0
    )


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


def _store_annotation(connection: db.Connection, annotation: Annotation, options: LoadOptions) -> None:
    for name in ("genes", "transcripts", "exons"):
        connection.execute(f"DELETE FROM _rna.{name}")
        db.insert(connection, f"_rna.{name}", getattr(annotation, name))
    db.set_setting(connection, "annotation", annotation.checksum)
    path = str(Path(options.annotation or "").absolute())
    db.record_step(connection, "load annotation", {"annotation": path}, {path: annotation.checksum})


def _add_sample(connection: db.Connection, part: Part, sheet: Sheet, options: LoadOptions) -> None:
    with contextlib.closing(part):
        remove_reads(connection, part.sample_id)
        merge_part(connection, part)
    store_samples(connection, sheet.samples, [part.sample_id])
    drop_results(connection, f"loading '{part.sample_id}'")
    parameters = {"sample_id": part.sample_id, "alignments": options.alignments, "aliases": options.aliases}
    parameters |= {"strand": [library.facts["declared_strand"] for library in part.libraries]}
    checksums = {library.facts["path"]: library.facts["checksum"] for library in part.libraries}
    db.record_step(connection, "load sample", parameters, checksums)
    for library in part.libraries:
        for message in library.warnings:
            warn(message)
