"""Builds a sample's part again from its stored alignments, for a new annotation, alias or strand."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from rnaduck.database import Connection, rows_of
from rnaduck.library import Classified, Reading, match_to_annotation
from rnaduck.parts import Part
from rnaduck.reads.pages import PageSpool
from rnaduck.reads.rows import UNMAPPED
from rnaduck.reads.scan import Scan
from rnaduck.reads.stored import StoredPage
from rnaduck.settling import settle_part
from rnaduck.udfs.columns import to_numpy


def rebuild_part(cursor: Connection, sample_id: str, strand: str | None, reading: Reading) -> Part:
    """A cursor, which is closed here, sees the study as it was before the transaction that will merge the part."""
    part = Part(sample_id)
    libraries = "FROM _rna.libraries WHERE kind = 'alignments' AND sample_id = ? ORDER BY library_key"
    with contextlib.closing(cursor):
        for facts in rows_of(cursor, libraries, [sample_id]):
            key, _ = facts.pop("library_key"), facts.pop("sample_id")
            facts["declared_strand"] = strand or facts["declared_strand"]
            old_contigs = _table(cursor, "contigs", key)
            names, lengths = old_contigs["name"].to_pylist(), old_contigs["length"].to_pylist()
            contigs, segments = match_to_annotation(facts, names, lengths, reading)
            part.spools.append(PageSpool(reading.space))
            scan = Scan(segments, reading.settings, reading.cores, reading.space, part.spools[-1])
            unmapped = _table(cursor, "placement_classes", key, f"flag1 & {UNMAPPED} != 0")
            tables = {"contigs": contigs, **scan.run_stored(stored_pages(cursor, key), unmapped)}
            part.libraries.append(Classified(facts, tables, segments))
    settle_part(part, reading)
    return part


def _table(cursor: Connection, name: str, key: int, condition: str = "true") -> pa.Table:
    """Rows come back in the order in which they were inserted."""
    query = f"SELECT * EXCLUDE (library_key) FROM _rna.{name} WHERE library_key = {key} AND {condition}"
    return cursor.sql(query).to_arrow_table().combine_chunks()


def stored_pages(cursor: Connection, key: int) -> Iterator[StoredPage]:
    for page in _table(cursor, "pages", key).to_pylist():
        shapes = f"BETWEEN {page['first_shape']} AND {page['last_shape']}"
        placements = _table(cursor, "placements", key, f"shape1 {shapes}").to_batches()[0]
        class_ids = to_numpy(placements["class_id"])
        yield StoredPage(
            placements,
            _table(cursor, "shapes", key, f"shape_id {shapes}").to_batches()[0],
            _table(cursor, "placement_classes", key, f"class_id BETWEEN {class_ids.min()} AND {class_ids.max()}"),
        )
