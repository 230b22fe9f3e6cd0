"""Stores counts that were made elsewhere. They fill the same table as those made from reads."""

import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck import database as db
from rnaduck.catalog import script
from rnaduck.chromosomes import examples
from rnaduck.definitions import renew_views
from rnaduck.errors import RnaduckError, warn
from rnaduck.options import LoadOptions
from rnaduck.sheets import Sheet
from rnaduck.tables.count_files import is_count_file, read_count_files
from rnaduck.tables.matrix import CountMatrix, read_exon_matrix, read_matrix, with_lengths
from rnaduck.udfs.columns import batch_of, from_numpy, from_texts, to_numpy

GENE_COUNTS, EXON_COUNTS = "counts", "exon counts"  # kinds of library
SUMMED = "summed from transcripts"  # a setting

_IS_ANNOTATED = "(chrom IS NOT NULL OR gene_key IN (SELECT gene_key FROM _rna.transcripts))"
_TABLES = {GENE_COUNTS: ("counts", "effective_lengths"), EXON_COUNTS: ("imported_exon_counts",)}
_UNKNOWN_SHARE_TO_WARN = 0.1


@dataclass(frozen=True)
class Import:
    kind: str
    matrix: CountMatrix
    files: list[tuple[str, Path | None]]  # where each sample's numbers came from; a data frame has no path
    checksums: Mapping[str, str]

    def stamps(self) -> dict[str, str]:
        """A digest of each sample's numbers, by which a repeated load knows it."""
        matrix = self.matrix
        rows = zlib.crc32("\n".join([*matrix.gene_ids, *(matrix.exon_ids or [])]).encode())
        if matrix.gene_lengths is not None:
            rows = zlib.crc32(matrix.gene_lengths.tobytes(), rows)
        stamps = {}
        for place, sample_id in enumerate(matrix.sample_ids):
            digest = zlib.crc32(matrix.counts[:, place].astype(np.float64).tobytes(), rows)
            if matrix.effective_lengths is not None:
                digest = zlib.crc32(matrix.effective_lengths[:, place].tobytes(), digest)
            stamps[sample_id] = f"{digest:08x}"
        return stamps


def read_imports(options: LoadOptions, sheet: Sheet, transcript_genes: Callable[[], Mapping[str, str]]) -> list[Import]:
    """The matrices among the options, and the files of counts that the sheet points at."""
    sample_ids = sheet.samples["sample_id"].to_pylist() or None
    counted = [library for library in sheet.libraries if is_count_file(library.path)]
    if counted and len(counted) < len(sheet.libraries):
        other = next(library.path for library in sheet.libraries if library not in counted)
        raise RnaduckError(
            f"{counted[0].path} holds counts, but {other} does not. Give alignments or counts, not both."
        )
    if options.counts is not None and (options.files or counted):
        raise RnaduckError("Give either a count matrix or a file for each sample, not both.")
    imports = []
    if counted or options.counts is not None:
        if counted:
            matrix = read_count_files(counted, transcript_genes(), options.progress)
            files: list[tuple[str, Path | None]] = [(library.sample_id, library.path) for library in counted]
        else:
            matrix = read_matrix(options.counts, sample_ids)
            files = [(sample_id, _file_of(options.counts)) for sample_id in matrix.sample_ids]
        matrix = matrix if options.lengths is None else with_lengths(matrix, options.lengths)
        imports.append(
            Import(GENE_COUNTS, matrix, files, checksums(*(path for _, path in files), _file_of(options.lengths)))
        )
        sample_ids = sample_ids or matrix.sample_ids
    elif options.lengths is not None:
        raise RnaduckError("Lengths go with imported counts. Give --counts too.")
    if options.exon_counts is not None:
        matrix, path = read_exon_matrix(options.exon_counts, sample_ids), _file_of(options.exon_counts)
        imports.append(Import(EXON_COUNTS, matrix, [(name, path) for name in matrix.sample_ids], checksums(path)))
    return imports


def _file_of(source: object) -> Path | None:
    return Path(source).absolute() if isinstance(source, str | os.PathLike) else None


def checksums(*paths: Path | None) -> dict[str, str]:
    found = {}
    for path in dict.fromkeys(paths):
        if path and path.is_file():
            digest = 0
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest = zlib.crc32(block, digest)
            found[str(path)] = f"crc32:{digest:08x}:{path.stat().st_size}"
    return found


def store_import(connection: db.Connection, given: Import, replace: bool) -> list[str]:
    """Add the samples that are new or changed, and return them. To be called in a transaction."""
    stamps = given.stamps()
    query = "SELECT DISTINCT sample_id, stamp FROM _rna.libraries WHERE kind = ?"
    stored = dict(connection.execute(query, [given.kind]).fetchall())
    changed = [sample_id for sample_id, stamp in stamps.items() if stored.get(sample_id, stamp) != stamp]
    if changed and not replace:
        raise RnaduckError(
            f"The study has other {given.kind} for {examples(changed)}. Pass --replace to overwrite them."
        )
    samples = [sample_id for sample_id, stamp in stamps.items() if replace or stored.get(sample_id) != stamp]
    if not samples:
        return []
    of_samples = "list_contains(?, sample_id)"
    connection.execute(f"DELETE FROM _rna.libraries WHERE kind = ? AND {of_samples}", [given.kind, samples])
    for table in _TABLES[given.kind]:
        connection.execute(f"DELETE FROM _rna.{table} WHERE {of_samples}", [samples])
    if given.matrix.counts.dtype.kind == "f":
        connection.execute(f"ALTER TABLE _rna.{_TABLES[given.kind][0]} ALTER COLUMN count TYPE DOUBLE")
        renew_views(connection, "counts", "expression", "exon_counts")
    if given.kind == GENE_COUNTS:
        _store_gene_counts(connection, given.matrix, samples, has_others=bool(stored.keys() - set(samples)))
    else:
        ids = {"gene_id": from_texts(given.matrix.gene_ids), "exon_id": from_texts(given.matrix.exon_ids or [])}
        _insert_long(connection, "imported_exon_counts", given.matrix, samples, ids, "count", given.matrix.counts)
    if given.matrix.summed_from_transcripts:
        db.set_setting(connection, SUMMED, "true")
    _store_libraries(connection, given, {sample_id: stamps[sample_id] for sample_id in samples})
    db.record_step(connection, f"load {given.kind}", {"samples": samples}, given.checksums)
    return samples


def has_gene_counts(connection: db.Connection) -> bool:
    return bool(db.value_of(connection, "SELECT count(*) FROM _rna.libraries WHERE kind = ?", [GENE_COUNTS]))


def forget_imported_genes(connection: db.Connection) -> None:
    """Once the last imported counts are gone, the genes are the annotation's again."""
    connection.execute(f"DELETE FROM _rna.genes WHERE NOT {_IS_ANNOTATED}; UPDATE _rna.genes SET is_counted = true")
    connection.execute("DELETE FROM _rna.settings WHERE name = ?", [SUMMED])


def counted_genes(connection: db.Connection) -> pa.Table:
    """The imported genes, to be handed to `carry_over` once the annotation has been replaced."""
    # A length is the matrix's only if no annotation gave the gene a place.
    columns = "gene_key AS place, gene_id, gene_name, if(chrom IS NULL, length, NULL) AS length"
    return connection.sql(f"SELECT {columns} FROM _rna.genes WHERE is_counted").to_arrow_table()


def carry_over(connection: db.Connection, genes: pa.Table) -> None:
    """Join imported counts to a new annotation, by gene id."""
    _adopt_genes(connection, genes)
    for table in _TABLES[GENE_COUNTS]:
        connection.execute(
            f"UPDATE _rna.{table} AS t SET gene_key = g.gene_key"
            " FROM _rna_matrix_genes AS m JOIN _rna.genes AS g USING (gene_id) WHERE t.gene_key = m.place"
        )
    connection.execute("DROP TABLE _rna_matrix_genes")


def _store_gene_counts(connection: db.Connection, matrix: CountMatrix, samples: list[str], has_others: bool) -> None:
    if has_others:
        _check_like_others(connection, matrix)
    lengths = np.zeros(len(matrix.gene_ids)) if matrix.gene_lengths is None else matrix.gene_lengths
    genes = {
        "place": from_numpy(np.arange(len(matrix.gene_ids))),
        "gene_id": from_texts(matrix.gene_ids),
        "gene_name": from_texts(matrix.gene_names or [None] * len(matrix.gene_ids)),
        "length": from_numpy(lengths, valid=lengths > 0),
    }
    if not has_others:
        connection.execute(f"DELETE FROM _rna.genes WHERE NOT {_IS_ANNOTATED}")
    _adopt_genes(connection, pa.Table.from_batches([batch_of(genes)]))
    query = "SELECT gene_key FROM _rna_matrix_genes JOIN _rna.genes USING (gene_id) ORDER BY place"
    keys = {"gene_key": from_numpy(to_numpy(connection.sql(query).to_arrow_table()["gene_key"]))}
    connection.execute("DROP TABLE _rna_matrix_genes")
    _insert_long(connection, "counts", matrix, samples, keys, "count", matrix.counts, "count > 0")
    if matrix.effective_lengths is not None:
        _insert_long(connection, "effective_lengths", matrix, samples, keys, "length", matrix.effective_lengths)


def _check_like_others(connection: db.Connection, matrix: CountMatrix) -> None:
    if unshared := sorted(set(counted_genes(connection)["gene_id"].to_pylist()) ^ set(matrix.gene_ids)):
        raise RnaduckError(
            f"The new counts and those in the study are not of the same genes: only one has {examples(unshared)}. "
            "Count all samples on one annotation."
        )
    if bool(db.value_of(connection, "SELECT count(*) FROM _rna.effective_lengths")) != (
        matrix.effective_lengths is not None
    ):
        raise RnaduckError("Only some samples would have effective lengths. Give them for all samples, or for none.")


def _adopt_genes(connection: db.Connection, genes: pa.Table) -> None:
    with db.registered(connection, genes) as incoming:
        connection.execute(f"CREATE TEMP TABLE _rna_matrix_genes AS FROM {incoming}")
    connection.execute(script("steps/adopt_genes"))
    [(annotated, unknown, lacking)] = connection.execute(f"""
        SELECT first(gene_id) FILTER (known), first(gene_id) FILTER (NOT known), count(*) FILTER (NOT known)
        FROM (SELECT gene_id, {_IS_ANNOTATED} AS known FROM _rna.genes ORDER BY gene_key)
    """).fetchall()
    if annotated and lacking > _UNKNOWN_SHARE_TO_WARN * len(genes):
        warn(
            f"{lacking:,} of the {len(genes):,} genes of the counts (such as {unknown}) are not in the annotation "
            f"(which has {annotated}), so they get no names or lengths from it."
        )


def _insert_long(
    connection: db.Connection,
    table: str,
    matrix: CountMatrix,
    samples: list[str],
    ids: Mapping[str, pa.Array],
    name: str,
    values: NDArray[Any],
    condition: str = "true",
) -> None:
    """A matrix as one row per sample and feature, streamed a sample at a time."""
    places = {sample_id: place for place, sample_id in enumerate(matrix.sample_ids)}
    same = from_numpy(np.zeros(len(values), np.int8))

    def rows(sample_id: str) -> pa.RecordBatch:
        sample = pa.DictionaryArray.from_arrays(same, from_texts([sample_id]))
        return batch_of({"sample_id": sample, **ids, name: from_numpy(values[:, places[sample_id]])})

    stream = pa.RecordBatchReader.from_batches(rows(samples[0]).schema, map(rows, samples))
    with db.registered(connection, stream) as incoming:
        connection.execute(f"INSERT INTO _rna.{table} BY NAME FROM {incoming} WHERE {condition}")


def _store_libraries(connection: db.Connection, given: Import, stamps: Mapping[str, str]) -> None:
    files = [(sample_id, path) for sample_id, path in given.files if sample_id in stamps]
    first_key = db.value_of(connection, "SELECT coalesce(max(library_key) + 1, 0) FROM _rna.libraries")
    rows = {
        "library_key": from_numpy(first_key + np.arange(len(files))),
        "sample_id": from_texts([sample_id for sample_id, _ in files]),
        "path": from_texts([str(path) if path else None for _, path in files]),
        "strand": from_texts([given.matrix.strands.get(path) if path else None for _, path in files]),
        "checksum": from_texts([given.checksums.get(str(path)) for _, path in files]),
        "stamp": from_texts([stamps[sample_id] for sample_id, _ in files]),
    }
    db.insert(connection, "_rna.libraries", pa.Table.from_batches([batch_of(rows)]), kind=given.kind)
