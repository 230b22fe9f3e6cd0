"""Works out what a `load` has to do, and refuses it before any read is decoded if it would lose or mix data."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import pyarrow as pa

from rnaduck import database as db
from rnaduck.annotation import Annotation, read_annotation
from rnaduck.chromosomes import examples, read_aliases
from rnaduck.errors import RnaduckError
from rnaduck.importing import GENE_COUNTS, SUMMED, Import, checksums, has_gene_counts, read_imports
from rnaduck.keeping import parse_keep
from rnaduck.options import LoadOptions
from rnaduck.parts import stamp_of
from rnaduck.samples import refuse_too_many, samples_to_describe, stored_sample_ids
from rnaduck.sheets import Library, Sheet, Strand, read_sheets
from rnaduck.tables.transcript_map import read_transcript_map
from rnaduck.transcriptome import annotation_without_exons
from rnaduck.udfs.columns import from_texts

STRANDS = ("auto", "none", "forward", "reverse")


@dataclass(frozen=True)
class Plan:
    is_study: bool
    has_reads: bool
    samples: pa.Table
    annotation: Annotation | None  # if it is new to the study
    imports: list[Import]
    to_read: list[list[Library]]  # the libraries of each sample that is new or changed
    to_recount: dict[str, str | None]  # stored samples, each with its new strand if it has one
    to_describe: list[str]  # stored samples that are not read again, and of which the sheet says something new
    moved: dict[int, Path]  # stored libraries whose file has the same bytes, but a new path or time
    keep: list[str]
    aliases: dict[str, str]


def read_sheet(options: LoadOptions) -> Sheet:
    if options.strand not in STRANDS:
        raise RnaduckError(f"'{options.strand}' is not a strand. Use one of {', '.join(STRANDS)}.")
    given = options.samples
    if isinstance(given, Sheet):
        return given
    sources = given if isinstance(given, list | tuple) else [] if given is None else [given]
    sheet = read_sheets(sources, options.files, needs_files=options.counts is None)
    if options.strand == "auto":
        return sheet
    libraries = [dataclasses.replace(library, strand=cast(Strand, options.strand)) for library in sheet.libraries]
    return dataclasses.replace(sheet, libraries=libraries)


def make_plan(connection: db.Connection, options: LoadOptions, threads: int) -> Plan:
    db.refuse_read_only(connection)
    if options.fasta is not None and not Path(options.fasta).is_file():
        raise RnaduckError(f"Cannot find the genome {options.fasta}.")
    sheet, keep = read_sheet(options), parse_keep(options.keep)
    if keep and not options.alignments:
        raise RnaduckError("--keep adds columns to the alignments, which --no-alignments leaves out. Choose one.")
    is_study = db.format_version(connection) is not None
    to_describe = samples_to_describe(connection, sheet.samples, options.replace) if is_study else []
    annotation = _given_annotation(options, threads)
    imports = read_imports(options, sheet, lambda: _transcript_genes(connection, annotation, is_study))
    samples = sheet.samples
    if imports and not samples.num_rows:
        samples = pa.Table.from_arrays([from_texts(imports[0].matrix.sample_ids)], ["sample_id"])
    if not (
        annotation or samples.num_rows or (is_study and (options.aliases or options.fasta or options.strand != "auto"))
    ):
        raise RnaduckError("There is nothing to load. Give an annotation, alignment files, a sample sheet or counts.")
    if annotation and is_study and annotation.checksum == db.get_setting(connection, "annotation"):
        annotation = None
    if annotation and is_study:
        _refuse_stale_sums(connection, annotation, imports, options.replace)

    stored = _stored_libraries(connection) if is_study else {}
    imports_genes = any(given.kind == GENE_COUNTS for given in imports)
    moved = {} if imports_genes or options.replace else _follow_files(sheet, stored)
    to_read = [] if imports_genes else _samples_to_read(sheet, stored, options, keep)
    if (imports_genes and stored) or (to_read and is_study and has_gene_counts(connection)):
        raise RnaduckError(
            "A study's counts are all imported or all made from alignments, since differences in counting would pass "
            "for changes in expression. Load into a new file."
        )
    incoming = {libraries[0].sample_id for libraries in to_read}
    to_describe = [sample_id for sample_id in to_describe if sample_id not in incoming]
    known = incoming | (stored_sample_ids(connection) if is_study else set())
    known.update(*(given.matrix.sample_ids for given in imports))
    refuse_too_many(len(known))
    if unknown := [sample_id for sample_id in samples["sample_id"].to_pylist() if sample_id not in known]:
        raise RnaduckError(f"There is no file for {examples(unknown)}. Give the sheet a column bam, or give --counts.")
    aliases, renamed = _aliases(connection, options, is_study)
    outdated = dict.fromkeys(stored if annotation else renamed) | _new_strands(sheet, stored, options)
    to_recount = _samples_to_recount(outdated, stored, incoming)
    return Plan(
        is_study, bool(stored), samples, annotation, imports, to_read, to_recount, to_describe, moved, keep, aliases
    )


def _given_annotation(options: LoadOptions, threads: int) -> Annotation | None:
    if options.transcript_map is None:
        return None if options.annotation is None else read_annotation(options.annotation, threads=threads)
    if options.annotation is not None:
        raise RnaduckError("--transcript-map stands in for an annotation. Give one or the other.")
    return annotation_without_exons(read_transcript_map(options.transcript_map))


def _transcript_genes(connection: db.Connection, annotation: Annotation | None, is_study: bool) -> dict[str, str]:
    if annotation:
        genes = annotation.genes["gene_id"].take(annotation.transcripts["gene_key"])
        pairs = list(zip(annotation.transcripts["transcript_id"].to_pylist(), genes.to_pylist(), strict=True))
    else:
        pairs = connection.execute("SELECT transcript_id, gene_id FROM transcripts").fetchall() if is_study else []
    return {transcript: gene for transcript, gene in pairs if transcript}


def _stored_libraries(connection: db.Connection) -> dict[str, list[db.Row]]:
    stored: dict[str, list[db.Row]] = {}
    for row in db.rows_of(connection, "FROM _rna.libraries WHERE kind = 'alignments' ORDER BY library_key"):
        stored.setdefault(row["sample_id"], []).append(row)
    return stored


def _follow_files(sheet: Sheet, stored: dict[str, list[db.Row]]) -> dict[int, Path]:
    """Copying a project, or a workflow's staging, changes paths and times but no bytes. `stored` is put right too."""
    moved = {}
    given = {(library.sample_id, str(library.path)) for library in sheet.libraries}
    for library in sheet.libraries:
        rows, stamp = stored.get(library.sample_id, []), stamp_of(library.path)
        own = [row for row in rows if row["path"] == str(library.path)]
        if stamp is None or any(row["stamp"] == stamp for row in own):
            continue
        unclaimed = own or [row for row in rows if (library.sample_id, row["path"]) not in given]
        alike = [row for row in unclaimed if row["checksum"].endswith(f":{library.path.stat().st_size}")]
        checksum = checksums(library.path)[str(library.path)] if alike else None
        if row := next((row for row in alike if row["checksum"] == checksum), None):
            row |= {"path": str(library.path), "stamp": stamp}
            moved[row["library_key"]] = library.path
    return moved


def _samples_to_read(
    sheet: Sheet, stored: dict[str, list[db.Row]], options: LoadOptions, keep: list[str]
) -> list[list[Library]]:
    given: dict[str, list[Library]] = {}
    for library in sheet.libraries:
        given.setdefault(library.sample_id, []).append(library)
    if options.replace:
        return list(given.values())
    for sample_id in filter(stored.__contains__, given):
        if difference := _difference(given[sample_id], stored[sample_id], options.alignments, keep):
            raise RnaduckError(
                f"Sample '{sample_id}' is already in the study, but {difference}. Pass --replace to load it again, "
                "or give it another name."
            )
    return [libraries for sample_id, libraries in given.items() if sample_id not in stored]


def _difference(given: list[Library], stored: list[db.Row], with_alignments: bool, keep: list[str]) -> str | None:
    by_path = {row["path"]: row for row in stored}
    if by_path.keys() != {str(library.path) for library in given}:
        return f"from {examples(list(by_path))}"
    for library in given:
        row = by_path[str(library.path)]
        if row["stamp"] is None or row["stamp"] != stamp_of(library.path):
            return f"{library.path} has changed since" if row["stamp"] else "from a pipe"
        if library.strand not in ("auto", row["strand"]):
            return f"with the strand '{row['strand']}'"
        if with_alignments and not row["has_alignments"]:
            return "without its alignments"
        if lacking := [field for field in keep if field not in row["kept"]]:
            return f"without {examples(lacking)}"
    return None


def _new_strands(sheet: Sheet, stored: dict[str, list[db.Row]], options: LoadOptions) -> dict[str, str]:
    """Of stored samples whose files are not given. With no samples named, --strand is for all."""
    wanted: dict[str, str] = dict(sheet.strands)
    if options.strand != "auto":
        wanted = dict.fromkeys(sheet.samples["sample_id"].to_pylist() or stored, options.strand)
    given = {library.sample_id for library in sheet.libraries}
    changed = {
        sample_id: strand
        for sample_id, strand in wanted.items()
        if sample_id not in given and any(row["strand"] != strand for row in stored.get(sample_id, ()))
    }
    if changed and not options.replace:
        raise RnaduckError(f"The study has {examples(list(changed))} on another strand. Pass --replace to count again.")
    return changed


def _aliases(connection: db.Connection, options: LoadOptions, is_study: bool) -> tuple[dict[str, str], list[str]]:
    """The study's aliases with the given ones, and the stored samples that have a contig which those name anew."""
    known = json.loads((is_study and db.get_setting(connection, "aliases")) or "{}")
    given = read_aliases(None if options.aliases is None else Path(options.aliases))
    names = [name for pair in given.items() - known.items() for name in pair]
    query = """
        SELECT DISTINCT sample_id FROM _rna.contigs JOIN _rna.libraries USING (library_key)
        WHERE name IN (SELECT unnest(?)) AND reference = 'genome'
    """
    samples = connection.execute(query, [names]).fetchall() if names and is_study else []
    return known | given, [sample_id for (sample_id,) in samples]


def _samples_to_recount(
    outdated: Mapping[str, str | None], stored: dict[str, list[db.Row]], read_anyway: set[str]
) -> dict[str, str | None]:
    samples = {name: outdated[name] for name in stored if name in outdated and name not in read_anyway}
    if lacking := [sample_id for sample_id in samples if not stored[sample_id][0]["has_alignments"]]:
        raise RnaduckError(
            f"The annotation, aliases or strand are not the study's, and {examples(lacking)} cannot be counted again, "
            "having been loaded with --no-alignments. Give their files too, with --replace."
        )
    return samples


def _refuse_stale_sums(connection: db.Connection, annotation: Annotation, imports: list[Import], replace: bool) -> None:
    if not db.get_setting(connection, SUMMED):
        return
    counted = connection.execute("SELECT sample_id FROM _rna.libraries WHERE kind = ?", [GENE_COUNTS]).fetchall()
    again = {name for given in imports if replace and given.kind == GENE_COUNTS for name in given.matrix.sample_ids}
    stale = sorted({sample_id for (sample_id,) in counted} - again)
    if stale and _transcript_genes(connection, annotation, True) != _transcript_genes(connection, None, True):
        raise RnaduckError(
            f"The counts of {examples(stale)} were summed from transcripts, which this annotation gives to other "
            "genes. Give their files too, with --replace."
        )
