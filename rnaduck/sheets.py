"""Sample sheets: which samples there are, what is known of them, and which files hold their reads or counts."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables.covariates import typed_column
from rnaduck.tables.grid import Grid, Source, read_grid
from rnaduck.tables.names import key, sample_name
from rnaduck.udfs.columns import from_texts
from rnaduck.udfs.errors import unquoted

Strand = Literal["auto", "none", "forward", "reverse"]

MAX_BYTES = 32 << 20
MAX_ROWS = 100_000
MAX_COLUMNS = 1_000

# Headings as keys, best first.
_SAMPLE = ("sample", "sampleid", "samplename", "samples", "library", "libraryid")
_PATH = ("bam", "genomebam", "path", "bamfile", "bampath", "file", "filepath", "filename", "files")
_STRAND = ("strandedness", "strandness", "strand")
# These describe a file or a run, so the rows of one sample may differ in them.
_PER_FILE = {
    *("fastq1", "fastq2", "transcriptomebam", "percentmapped", "seqplatform", "seqcenter"),
    *("lane", "run", "flowcell", "library", "libraryid", "bai", "md5", "techrep", "technicalreplicate", *_PATH),
}
_STRANDS: dict[str, Strand] = {
    **dict.fromkeys(("", "auto", "na", "unknown"), "auto"),
    **dict.fromkeys(("none", "unstranded", "no", "0", "frunstranded"), "none"),
    **dict.fromkeys(("forward", "1", "frsecondstrand"), "forward"),
    **dict.fromkeys(("reverse", "2", "frfirststrand"), "reverse"),
}


@dataclass(frozen=True)
class Library:
    """One file of a sample. The path is absolute; standard input is /dev/stdin."""

    sample_id: str
    path: Path
    strand: Strand = "auto"


@dataclass(frozen=True)
class Sheet:
    """`samples` has `sample_id` and the covariates, named in lower case, with one row per sample in sheet order."""

    samples: pa.Table
    libraries: list[Library]
    strands: Mapping[str, Strand] = field(default_factory=dict)  # as given on rows without a file


@dataclass
class _Facts:
    """What the sheets have said so far."""

    sample_ids: dict[str, None] = field(default_factory=dict)
    # By column and sample: each value, and where it was first seen.
    covariates: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    frame_types: dict[str, pa.DataType] = field(default_factory=dict)
    libraries: list[Library] = field(default_factory=list)
    sample_strands: dict[str, set[Strand]] = field(default_factory=lambda: defaultdict(set))


def read_sheets(
    sources: Sequence[Source], files: Sequence[str | os.PathLike[str]] = (), *, needs_files: bool = True
) -> Sheet:
    """Join sample sheets (paths or frames) by sample name, and add `files` as samples named after them.

    Every path is checked and none is opened, so a path may be a pipe, or `-` for standard input.
    Without `needs_files`, a sheet's paths that lead nowhere are left out.
    """
    facts = _Facts()
    for source in sources:
        _add_sheet(facts, source, needs_files)
    loose = [_absolute(os.fspath(file), Path.cwd()) for file in files]
    identities = _identify([library.path for library in facts.libraries] + loose)
    _add_files(facts, loose, identities)
    columns = {name: _covariate(facts, name) for name in facts.covariates}
    samples = pa.Table.from_arrays([from_texts(list(facts.sample_ids)), *columns.values()], ["sample_id", *columns])
    strands = {sample_id: min(given) for sample_id, given in facts.sample_strands.items() if len(given) == 1}
    return Sheet(samples, _distinct_libraries(facts, identities), strands)


def _add_sheet(facts: _Facts, source: Source, needs_files: bool) -> None:
    grid = read_grid(source, "sample sheet", _SAMPLE, MAX_BYTES)
    if len(grid.lines) > MAX_ROWS or len(grid.columns) > MAX_COLUMNS:
        raise RnaduckError(
            f"{grid.name} has {len(grid.lines):,} rows and {len(grid.columns):,} columns; "
            f"a sample sheet may have {MAX_ROWS:,} and {MAX_COLUMNS:,}."
        )
    sample_column, path_column, strand_column = _sample_column(grid), grid.find(*_PATH), grid.find(*_STRAND)
    names = _covariate_names(grid, {sample_column, path_column, strand_column})
    sample_ids = _sample_ids(grid, sample_column)
    facts.sample_ids.update(dict.fromkeys(sample_ids))

    for column, name in names.items():
        values = facts.covariates.setdefault(name, defaultdict(dict))
        for row, text in enumerate(grid.texts(column)):
            if text and text not in values[sample_ids[row]]:
                values[sample_ids[row]][text] = grid.where(row)
        if grid.typed:
            facts.frame_types[name] = grid.columns[column].type

    strands = _strands(grid, strand_column)
    paths = [""] * len(sample_ids) if path_column is None else grid.texts(path_column)
    folder = _folder(source)
    for row, (sample_id, path, strand) in enumerate(zip(sample_ids, paths, strands, strict=True)):
        if not needs_files and ("://" in path or not (path and os.path.exists(_locate(path, folder)))):  # noqa: PTH110
            continue
        if path:
            facts.libraries.append(Library(sample_id, _locate(path, folder), strand))
        elif any(paths):
            raise RnaduckError(f"{grid.where(row)}: sample '{sample_id}' has no file. Give its path, or drop the row.")
        elif strand != "auto":
            facts.sample_strands[sample_id].add(strand)


def _sample_column(grid: Grid) -> int:
    column = grid.find(*_SAMPLE)
    if column is not None:
        return column
    # The row names of R or pandas.
    if grid.headings[0] == "" and len(grid.headings) > 1:
        return 0
    raise RnaduckError(
        f"{grid.name} has no column 'sample' (or 'sample_id', 'sample_name'). "
        f"Its header reads: {unquoted(heading[:60] for heading in grid.headings)}."
    )


def _covariate_names(grid: Grid, taken: set[int | None]) -> dict[int, str]:
    names = [heading.lower() for heading in grid.headings]
    for column, name in enumerate(names):
        if not name and column:
            row, text = next((row, text) for row, text in enumerate(grid.texts(column)) if text)
            raise RnaduckError(
                f"{grid.where(row)}: '{text}' is in a column that has no heading. Name the column, "
                "or put quotation marks around a cell that holds the separator."
            )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise RnaduckError(f"{grid.name} has more than one column named {unquoted(repeated)}. Rename or remove one.")
    # Beside `sample`, a column `sample_id` is a covariate, and its name is taken.
    names = ["sheet_sample_id" if name == "sample_id" else name for name in names]
    return {column: name for column, name in enumerate(names) if name and column not in taken}


def _sample_ids(grid: Grid, column: int) -> list[str]:
    sample_ids = grid.texts(column)
    if "" in sample_ids:
        raise RnaduckError(f"{grid.where(sample_ids.index(''))}: the sample has no name. Give one on every row.")
    marked = [text.startswith("#") for text in grid.texts(0)]
    if any(marked) and not all(marked) and not grid.typed:
        raise RnaduckError(
            f"{grid.where(marked.index(True))}: the row starts with '#', which may be a comment or part of a name. "
            "Remove the row, or the '#'."
        )
    return sample_ids


def _strands(grid: Grid, column: int | None) -> list[Strand]:
    texts = [""] * len(grid.lines) if column is None else grid.texts(column)
    for row, text in enumerate(texts):
        if key(text) not in _STRANDS or text.startswith(("+", "-")):
            raise RnaduckError(
                f"{grid.where(row)}: strandedness '{text}' is not one of auto, unstranded, forward and reverse."
            )
    return [_STRANDS[key(text)] for text in texts]


def _folder(source: Source) -> Path:
    """What a sheet's paths are relative to: the working directory, if it is a frame or a pipe."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser().absolute()
        if path.is_file() and path.parent not in (Path("/dev"), Path("/dev/fd")):
            return path.parent
    return Path.cwd()


def _absolute(text: str, folder: Path) -> Path:
    if "://" in text.removeprefix("file://"):
        raise RnaduckError(f"{text} is not a local file, and rnaduck does not use the network. Download it first.")
    # Links are not resolved: a link's name is the one that the user chose, and a pipe's target cannot be opened.
    return Path("/dev/stdin") if text == "-" else folder / os.path.expanduser(text.removeprefix("file://"))  # noqa: PTH111


def _locate(text: str, folder: Path) -> Path:
    path = _absolute(text, folder)
    candidates = [path, _absolute(text.replace("\\", "/"), folder)]
    # nf-core/rnaseq writes OUTDIR/samplesheets/*.csv, with paths OUTDIR/ALIGNER/*.bam as seen from where it was run.
    if folder.name == "samplesheets" and not Path(text).is_absolute():
        candidates.append(folder.parent.joinpath(*Path(text).parts[-2:]))
    return next(filter(os.path.exists, candidates), path)


def _identify(paths: list[Path]) -> dict[Path, tuple[int, int]]:
    """Each file's device and inode, which are the same by whatever name it is reached."""
    identities, faults = {}, []
    for path in dict.fromkeys(paths):
        try:
            status = path.stat()
        except (OSError, ValueError) as error:
            faults.append(f"{path}: {getattr(error, 'strerror', error)}")
            continue
        identities[path] = (status.st_dev, status.st_ino)
        if stat.S_ISDIR(status.st_mode):
            faults.append(f"{path}: Is a directory")
        elif not os.access(path, os.R_OK):
            faults.append(f"{path}: Permission denied")
    if faults:
        raise RnaduckError(
            "\n  ".join(["Cannot read these files (a sheet's paths are relative to the sheet):", *faults])
        )
    return identities


def _add_files(facts: _Facts, paths: list[Path], identities: dict[Path, tuple[int, int]]) -> None:
    known = {identities[library.path] for library in facts.libraries}
    owners = {library.sample_id: library.path for library in facts.libraries}
    for path in paths:
        if identities[path] in known:
            continue
        sample_id = sample_name(path)
        if sample_id in owners:
            raise RnaduckError(
                f"{owners[sample_id]} and {path} would both be sample '{sample_id}'. List them in a sample sheet, "
                "under one name to add them up or under two to keep them apart."
            )
        known.add(identities[path])
        owners[sample_id] = path
        facts.sample_ids[sample_id] = None
        facts.libraries.append(Library(sample_id, path))


def _distinct_libraries(facts: _Facts, identities: dict[Path, tuple[int, int]]) -> list[Library]:
    mentions: dict[tuple[int, int], list[Library]] = defaultdict(list)
    for library in facts.libraries:
        mentions[identities[library.path]].append(library)
    libraries = []
    for first, *others in mentions.values():
        if other := next((other for other in others if other.sample_id != first.sample_id), None):
            raise RnaduckError(
                f"{first.path} is listed under two samples, '{first.sample_id}' and '{other.sample_id}'"
                f"{'' if other.path == first.path else f' (as {other.path})'}. A file belongs to one sample."
            )
        strands = {first.strand, *(other.strand for other in others), *facts.sample_strands[first.sample_id]}
        strands.discard("auto")
        if len(strands) > 1:
            raise RnaduckError(
                f"{first.path} of sample '{first.sample_id}' is given more than one strandedness: "
                f"{unquoted(sorted(strands))}."
            )
        libraries.append(replace(first, strand=strands.pop() if strands else "auto"))
    return libraries


def _covariate(facts: _Facts, name: str) -> pa.Array:
    """One value for each sample. The rows of a sample must agree, as numbers if the column holds numbers."""
    by_sample = facts.covariates[name]
    texts = list(dict.fromkeys(text for values in by_sample.values() for text in values))
    typed = _typed(name, texts, facts.frame_types.get(name))
    meaning = dict(zip(texts, typed.to_pylist(), strict=True))
    chosen: list[str | None] = []
    for sample_id in facts.sample_ids:
        values = by_sample[sample_id]
        distinct = list({meaning[text]: text for text in values if meaning[text] is not None}.values())
        if len(distinct) > 1 and key(name) in _PER_FILE:
            return from_texts([";".join(by_sample[sample]) or None for sample in facts.sample_ids])
        if len(distinct) > 1:
            raise RnaduckError(
                f"Sample '{sample_id}' has two values of '{name}': '{distinct[0]}' ({values[distinct[0]]}) and "
                f"'{distinct[1]}' ({values[distinct[1]]}). Rows with one sample name are added up as technical "
                "replicates, so make them agree, or give each sample a name of its own."
            )
        chosen.append(distinct[0] if distinct else None)
    if pa.types.is_large_string(typed.type):
        _warn_of_spellings(name, texts)
    places = {text: str(place) for place, text in enumerate(texts)}
    return typed.take(from_texts([text and places[text] for text in chosen]).cast(pa.int64()))


def _typed(name: str, texts: list[str], frame_type: pa.DataType | None) -> pa.Array:
    """A frame's text and categories stay text, even when they are digits."""
    if frame_type is None or pa.types.is_integer(frame_type) or pa.types.is_decimal(frame_type):
        return typed_column(name, texts)
    try:
        kept = pa.types.is_floating(frame_type) or pa.types.is_boolean(frame_type)
        return from_texts(texts).cast(frame_type if kept else pa.string())
    except pa.ArrowInvalid:
        # Another sheet gave this column values of another kind.
        return typed_column(name, texts)


def _warn_of_spellings(name: str, texts: list[str]) -> None:
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(text.casefold(), text)) != text:
            warn(f"Column '{name}' has both '{other}' and '{text}'. They count as two groups.")
            return
