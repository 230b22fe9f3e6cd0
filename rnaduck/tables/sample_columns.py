"""The columns of a count table: which are samples, and which sample each one is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath

from rnaduck.errors import RnaduckError, warn
from rnaduck.tables import features
from rnaduck.tables.grid import Grid
from rnaduck.tables.names import key, sample_name
from rnaduck.udfs.errors import unquoted

_ANNOTATION = {
    *features.LANDMARKS,
    *features.GENE_NAME,
    *features.LENGTH,
    *features.EXON_ID,
    *("chr", "chrom", "chromosome", "seqnames", "start", "end", "stop", "strand", "width", "gc", "gccontent"),
    *("biotype", "genebiotype", "genetype", "description", "entrez", "entrezgeneid", "transcriptid", "transcriptids"),
    *("efflength", "effectivelength", "exonnumber", "total", "sum", "mean", "average"),
}
_ALIGNMENTS = (".bam", ".sam", ".cram", ".sam.gz")


def sample_columns(grid: Grid, id_column: int, sample_ids: Sequence[str] | None) -> dict[str, int]:
    """Each sample's column: of those named, in their order, or else of all that the table has."""
    _check_layout(grid, id_column, sample_ids or ())
    named = set(sample_ids or ())
    columns = [
        column
        for column, heading in enumerate(grid.headings)
        if column != id_column
        and (heading or column)
        and (heading in named or not (key(heading) in _ANNOTATION or features.is_words(grid, column)))
    ]
    if not columns:
        raise RnaduckError(
            f"{grid.name} has no column of counts. Its header reads: {unquoted(text[:60] for text in grid.headings)}."
        )
    for column in columns:
        if not grid.headings[column]:
            row, text = next((row, text) for row, text in enumerate(grid.texts(column)) if text)
            raise RnaduckError(f"{grid.where(row)}: '{text}' is in a column that has no heading. Name its sample.")
    if repeated := [name for name, count in Counter(grid.headings[column] for column in columns).items() if count > 1]:
        raise RnaduckError(f"{grid.name} has more than one column named {unquoted(repeated)}. Rename or remove one.")
    headings = {grid.headings[column]: column for column in columns}
    return _all_samples(headings) if sample_ids is None else _named_samples(grid.name, headings, sample_ids)


def _check_layout(grid: Grid, id_column: int, sample_ids: Collection[str]) -> None:
    layout = "A matrix has a header, a column of gene ids, and a column for each sample."
    if grid.headings[id_column] in sample_ids:
        raise RnaduckError(f"{grid.name} has no gene ids: its first column is a sample. {layout}")
    if not set(sample_ids).isdisjoint(grid.headings):
        return
    if grid.find("sample", "sampleid", "samplename") is not None or (
        sample_ids and set(sample_ids) <= set(grid.texts(id_column))
    ):
        raise RnaduckError(f"{grid.name} has its samples in rows, so it must be transposed or pivoted. {layout}")
    first, last = grid.headings[id_column], grid.headings[-1]
    numbers = re.fullmatch(r"0|[1-9]\d*|\d+\.\d+", last) and all(
        heading[:1].isdigit() for heading in grid.headings[-3:][1:]
    )
    if numbers and first and not grid.typed and not re.search("gene|id$|name|symbol|feature", key(first)):
        raise RnaduckError(f"{grid.name} has no header: it starts with '{first}' and numbers. {layout}")


def _from_path(heading: str) -> str:
    return sample_name(PurePosixPath(heading.replace("\\", "/")))


def _all_samples(headings: dict[str, int]) -> dict[str, int]:
    """featureCounts' paths become sample names, unless two would then be alike."""
    short = {(_from_path(text) if text.endswith(_ALIGNMENTS) else text): column for text, column in headings.items()}
    return short if len(short) == len(headings) else headings


def _as_r_names_it(name: str) -> str:
    """What read.csv makes of a heading: `2-a` is `X2.a`."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def _named_samples(name: str, headings: dict[str, int], sample_ids: Sequence[str]) -> dict[str, int]:
    # How a heading, and how a sample's name, is spelt for each attempt, the strictest first.
    attempts: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
        (str, str),
        (lambda heading: PurePosixPath(heading).name, str),
        (lambda heading: PurePosixPath(heading).stem if heading.endswith(_ALIGNMENTS) else heading, str),
        (_from_path, str),
        (_from_path, _as_r_names_it),
        (lambda heading: _from_path(heading).casefold(), str.casefold),
    ]
    found: dict[str, int] = {}
    free = dict(headings)
    for spell_heading, spell_sample in attempts:
        candidates = defaultdict(list)
        for heading in free:
            candidates[spell_heading(heading)].append(heading)
        wanted = {sample: spell_sample(sample) for sample in sample_ids if sample not in found}
        claims = Counter(wanted.values())
        for sample, spelling in wanted.items():
            matches = candidates[spelling]
            if len(matches) > 1:
                raise RnaduckError(f"{name}: columns {unquoted(matches)} could each be sample '{sample}'. Rename them.")
            if matches and claims[spelling] == 1:
                found[sample] = free.pop(matches[0])
    if missing := [sample for sample in sample_ids if sample not in found]:
        others = f"its columns that no sample matches are {unquoted(free)}" if free else "it has no other columns"
        raise RnaduckError(
            f"{name} has no column for these samples of the sheet: {unquoted(missing, 50)}. Samples are joined by "
            f"name; {others}."
        )
    if free:
        warn(f"These columns of {name} are not in the sample sheet, and were left out: {unquoted(free)}.")
    return {sample: found[sample] for sample in sample_ids}
