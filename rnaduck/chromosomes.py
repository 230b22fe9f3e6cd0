"""Matches the contigs of an alignment file to the chromosomes of an annotation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rnaduck.errors import RnaduckError
from rnaduck.tables.grid import read_grid
from rnaduck.udfs.errors import unquoted

_LARGEST_ALIAS_FILE = 64 << 20


def match_contigs(contigs: Sequence[str], chroms: Sequence[str], aliases: Mapping[str, str]) -> list[str | None]:
    """Each contig's chromosome: by an alias, by the same name, or else by the one name that differs only in style."""
    known = set(chroms)
    by_style = defaultdict(list)
    for chrom in chroms:
        by_style[_without_style(chrom)].append(chrom)

    def match(name: str) -> str | None:
        if name in known:
            return name
        alike = by_style.get(_without_style(name), [])
        return alike[0] if len(alike) == 1 else None

    # An alias that was written the other way round is the last resort.
    turned = {chrom: contig for contig, chrom in aliases.items()}
    return [
        (contig in aliases and match(aliases[contig]))
        or match(contig)
        or (match(turned[contig]) if contig in turned else None)
        for contig in contigs
    ]


def check_any_match(
    path: Path | str, contigs: Sequence[str], matched: Sequence[str | None], chroms: Sequence[str]
) -> None:
    if chroms and not contigs:
        raise RnaduckError(
            f"{path} names no chromosomes, so its reads are not aligned. Align them first, as with STAR."
        )
    if chroms and not any(matched):
        raise RnaduckError(
            f"{path} has no chromosome in common with the annotation: it has {examples(contigs)}, and the "
            f"annotation has {examples(chroms)}. Use the annotation of the genome that the reads were aligned to, "
            "or give a file of aliases."
        )


def examples(names: Sequence[str]) -> str:
    return unquoted(names, 3)


def read_aliases(path: Path | None) -> dict[str, str]:
    """From lines of `name in the annotation,name in the reads`, as featureCounts' -A takes them."""
    if path is None:
        return {}
    grid = read_grid(path, "file of aliases", None, _LARGEST_ALIAS_FILE)
    aliases: dict[str, str] = {}
    for row, cells in enumerate(zip(*map(grid.texts, range(len(grid.columns))), strict=True)):
        names = [cell for cell in cells if cell]
        if names[0].startswith("#") or (row == 0 and len(names) == 1 and len(grid.lines) > 1):  # a comment or a title
            continue
        if len(names) != 2:
            raise RnaduckError(
                f"{grid.where(row)}: expected a name in the annotation, a comma, and its name in the reads."
            )
        if aliases.setdefault(names[1], names[0]) != names[0]:
            raise RnaduckError(f"{grid.where(row)}: {names[1]} is already the alias of {aliases[names[1]]}.")
    return aliases


def _without_style(name: str) -> str:
    bare = name.upper().removeprefix("CHR")
    return "MT" if bare == "M" else bare
