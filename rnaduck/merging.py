"""`merge`: copies the samples of studies that were loaded apart into one, as if they had been loaded together."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

from rnaduck import database as db
from rnaduck import resources
from rnaduck.catalog import script
from rnaduck.chromosomes import examples
from rnaduck.definitions import renew_views
from rnaduck.errors import RnaduckError
from rnaduck.importing import SUMMED
from rnaduck.keeping import make_room
from rnaduck.layout import Layout, fresh_layout, stored_layout
from rnaduck.migration import create_study
from rnaduck.options import PathLike
from rnaduck.progress import progress_bar
from rnaduck.results import drop_results
from rnaduck.samples import describe_samples, refuse_too_many, samples_to_describe, store_samples, united

_PART = "_rna_part"
_SHARED_SETTINGS = ["annotation", "aliases"]
_ANNOTATION = ("genes", "transcripts", "exons")  # All else of it is derived from these.
_GENES = "SELECT md5(string_agg(concat_ws(' ', gene_key, gene_id, is_counted) ORDER BY gene_key)) FROM _rna.genes"

_Digests = dict[tuple[str | None, str | None], int]  # of an annotation's tables, by its checksum and its genes


@dataclass(frozen=True)
class _Survey:
    """What must be known of a study to tell whether it goes with another."""

    name: str
    samples: pa.Table
    contents: dict[str, str]  # for each sample, a digest of its files and of how they were counted
    settings: dict[str, set[str]]  # for each sample, in words
    aliases: str  # as JSON
    annotation: str | None  # the checksum of its file
    genes: str | None  # a digest of the genes that are counted, with their keys
    tables: int  # a digest of the annotation's tables


def merge(
    connection: db.Connection,
    paths: Sequence[PathLike],
    *,
    replace: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    progress: bool = False,
) -> None:
    """All parts are checked before any is copied. Each is then copied in one transaction."""
    db.refuse_read_only(connection)
    allowed = resources.current(threads, memory)
    limit = allowed.memory_for_writing(0) if db.is_on_disk(connection) else None
    with resources.writing(connection, allowed.threads, limit):
        digests: _Digests = {}
        parts = [_survey_part(path, digests) for path in _distinct_parts(connection, paths)]
        is_study = db.format_version(connection) is not None
        own = _survey(connection, "the study", digests) if is_study else None
        new = _new_samples(own, parts, replace)
        incoming = {sample for samples in new for sample in samples}
        model = _refuse_misfits(own, parts, incoming)
        samples = united([part.samples for part in parts])
        to_describe = samples_to_describe(connection, samples, replace) if is_study else []
        with db.transaction(connection) if model is own else _copying(connection, model):
            if not is_study:
                create_study(connection)
            if model is not own:
                _adopt_annotation(connection)
            describe_samples(connection, samples, [name for name in to_describe if name not in incoming])
        with progress_bar("Merging", len(parts), unit="part", show=progress) as bar:
            for part, sample_ids in zip(parts, new, strict=True):
                if sample_ids:
                    with _copying(connection, part):
                        _copy_samples(connection, sample_ids, replaces=bool(own and own.contents.keys() & sample_ids))
                        store_samples(connection, samples, sample_ids)
                        drop_results(connection, f"merging {part.name}")
                        db.record_step(connection, "merge", {"part": Path(part.name).absolute(), "samples": sample_ids})
                bar.update()


def _distinct_parts(connection: db.Connection, paths: Sequence[PathLike]) -> list[str]:
    if not paths:
        raise RnaduckError("There is nothing to merge. Name the parts after the study.")
    distinct = {Path(path).resolve(): os.fspath(path) for path in paths}
    own = db.path_of(connection)
    if own and (itself := distinct.get(Path(own).resolve())):
        raise RnaduckError(f"{itself} is the study that the parts go into, so it cannot be one of them.")
    return list(distinct.values())


def _survey_part(path: str, digests: _Digests) -> _Survey:
    with contextlib.closing(db.open_study(path, read_only=True)) as part:
        if db.format_version(part) != db.FORMAT_VERSION:
            raise RnaduckError(f"{path} has an older format. Run `rnaduck upgrade {path}` first.")
        return _survey(part, path, digests)


def _survey(connection: db.Connection, name: str, digests: _Digests) -> _Survey:
    """`digests` spares going through the same annotation again for every part."""
    annotation = db.get_setting(connection, "annotation")
    genes = db.value_of(connection, _GENES)
    if (annotation, genes) not in digests:
        rows = " UNION ALL ".join(f"SELECT hash(t) AS row FROM _rna.{table} AS t" for table in _ANNOTATION)
        digests[annotation, genes] = db.value_of(connection, f"SELECT sum(row) FROM ({rows})")
    aliases = json.dumps(json.loads(db.get_setting(connection, "aliases") or "{}"), sort_keys=True)
    loaded = db.rows_of(connection, script("steps/how_loaded"), {"aliases": aliases})
    return _Survey(
        name,
        connection.sql("FROM samples").to_arrow_table(),
        {row["sample_id"]: row["contents"] for row in loaded},
        {row["sample_id"]: set(row["settings"]) for row in loaded},
        aliases,
        annotation,
        genes,
        digests[annotation, genes],
    )


def _new_samples(own: _Survey | None, parts: list[_Survey], replace: bool) -> list[list[str]]:
    """For each part. A sample that the study has from the same files is skipped, so a stopped merge can go on."""
    owners: dict[str, str] = {}
    stored = own.contents if own else {}
    for part in parts:
        for sample_id, contents in part.contents.items():
            if owners.setdefault(sample_id, part.name) != part.name:
                raise RnaduckError(
                    f"Sample '{sample_id}' is in both {owners[sample_id]} and {part.name}. Leave one out. To add up "
                    "technical replicates, load them into one part."
                )
            if stored.get(sample_id, contents) != contents and not replace:
                raise RnaduckError(
                    f"Sample '{sample_id}' of {part.name} is already in the study, but from other files or with other "
                    "settings. Pass --replace to overwrite it."
                )
    refuse_too_many(len(owners.keys() | stored.keys()))
    return [[sample_id for sample_id in part.contents if replace or sample_id not in stored] for part in parts]


def _refuse_misfits(own: _Survey | None, parts: list[_Survey], incoming: set[str]) -> _Survey:
    """Returns the study or part whose annotation the result will have."""
    studies = [own, *parts] if own and (own.contents or own.annotation) else parts
    model = next((study for study in studies if study.contents), studies[0])
    for study in studies:
        same_file = study.annotation == model.annotation
        if not same_file and study.tables != model.tables:
            raise RnaduckError(
                f"{study.name} has another annotation than {model.name}. Load all parts with the same one."
            )
    # A study may have been loaded in several ways. A part must then match one of them.
    staying = [value for name, value in own.settings.items() if name not in incoming] if own else []
    ways = staying or next((list(part.settings.values()) for part in parts if part.settings), [])
    first = "the study" if staying else next((part.name for part in parts if part.settings), "")
    known = Counter(map(frozenset, ways))
    for part in parts:
        if odd := next((value for value in part.settings.values() if frozenset(value) not in known), None):
            usual = known.most_common(1)[0][0]
            raise RnaduckError(
                f"{part.name} was loaded with other settings than {first}: it has "
                f"{', '.join(sorted(odd - usual)) or 'no ' + examples(sorted(usual - odd))}"
                f"{' in place of ' + ', '.join(sorted(usual - odd)) if odd - usual and usual - odd else ''}. "
                "Load all parts alike."
            )
        if part.contents and part.genes != model.genes:
            raise RnaduckError(
                f"The counts of {part.name} and {model.name} are not of the same genes in the same order. "
                "Give their files to `rnaduck load` instead, which joins them by gene."
            )
    # A study's aliases hold for all that it counts later, and are neither dropped nor changed by a merge.
    if own and (own.contents or own.aliases != "{}"):
        for part in parts:
            if part.contents and part.aliases != own.aliases:
                raise RnaduckError(f"{part.name} was loaded with other --aliases than the study. Load all parts alike.")
    return model


@contextlib.contextmanager
def _copying(connection: db.Connection, part: _Survey) -> Iterator[None]:
    """A transaction, with the part attached."""
    path = str(Path(part.name).absolute()).replace("'", "''")
    connection.execute(f"ATTACH '{path}' AS {_PART} (TYPE duckdb, READ_ONLY)")
    try:
        with db.transaction(connection):
            yield
    finally:
        with contextlib.suppress(duckdb.FatalException):
            connection.execute(f"DETACH {_PART}")


def _adopt_annotation(connection: db.Connection) -> None:
    for table in stored_layout(connection, _PART).of_annotation():
        connection.execute(f"DELETE FROM _rna.{table}; INSERT INTO _rna.{table} BY NAME FROM {_PART}._rna.{table}")
    shared = "_rna.settings WHERE list_contains(?, name)"
    connection.execute(f"DELETE FROM {shared}", [_SHARED_SETTINGS])
    connection.execute(f"INSERT INTO _rna.settings FROM {_PART}.{shared}", [_SHARED_SETTINGS])
    connection.execute(f"INSERT INTO provenance FROM {_PART}.provenance WHERE step = 'load annotation'")


def _copy_samples(connection: db.Connection, sample_ids: list[str], replaces: bool) -> None:
    layout = stored_layout(connection, _PART)
    if replaces:
        fresh_layout().delete(connection, sample_ids)
    renamed = _fit_columns(connection, layout)
    chosen = {"samples": sample_ids}
    query = f"SELECT library_key FROM {_PART}._rna.libraries WHERE list_contains($samples, sample_id) ORDER BY 1"
    keys = [key for (key,) in connection.execute(query, chosen).fetchall()]
    shift = db.value_of(connection, "SELECT coalesce(max(library_key) + 1, 0) FROM _rna.libraries") - keys[0]
    for table in layout.by_library():
        columns = [
            f"{db.quote_name(name)} AS {db.quote_name(renamed.get((table, name), name))}"
            for name in layout.tables[table]
            if name != "library_key"
        ]
        connection.execute(
            f"INSERT INTO _rna.{table} BY NAME SELECT library_key + {shift} AS library_key, {', '.join(columns)}"
            f" FROM {_PART}._rna.{table} WHERE {db.is_among('library_key', keys)}"
        )
    for table in layout.by_sample():
        connection.execute(
            f"INSERT INTO _rna.{table} BY NAME FROM {_PART}._rna.{table} WHERE list_contains($samples, sample_id)",
            chosen,
        )
    connection.execute(
        f"INSERT INTO provenance FROM {_PART}.provenance WHERE regexp_matches(step, '^(load|recount) ') AND"
        " list_has_any($samples, coalesce((parameters->'samples')::VARCHAR[], [parameters->>'sample_id']))",
        chosen,
    )
    if summed := db.value_of(connection, f"SELECT value FROM {_PART}._rna.settings WHERE name = ?", [SUMMED]):
        db.set_setting(connection, SUMMED, summed)


def _fit_columns(connection: db.Connection, part: Layout) -> dict[tuple[str, str], str]:
    """Make room for fractional counts and kept fields. Returns the study's name for each column of the latter."""
    renamed: dict[tuple[str, str], str] = {}
    own = stored_layout(connection)
    for table, usual in fresh_layout().tables.items():
        columns = part.tables.get(table, usual)
        if columns.get("count") not in (usual.get("count"), own.tables[table].get("count")):
            connection.execute(f"ALTER TABLE _rna.{table} ALTER COLUMN count TYPE {columns['count']}")
            renew_views(connection, "counts", "expression", "exon_counts")
        # nM_2 is the tag nM, in a part that has NM too.
        fields = {name: re.sub(r"_\d+$", "", name) for name in columns if name not in usual}
        kept = make_room(connection, {field: columns[name] for name, field in fields.items()})
        renamed |= {(table, name): kept[field] for name, field in fields.items()}
    return renamed
