"""Matches the contigs of an alignment file to the chromosomes of an annotation."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rnaduck.errors import RnaduckError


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

    return [(contig in aliases and match(aliases[contig])) or match(contig) for contig in contigs]


def check_any_match(
    path: Path | str, contigs: Sequence[str], matched: Sequence[str | None], chroms: Sequence[str]
) -> None:
    if chroms and not any(matched):
        raise RnaduckError(
            f"{path} has no chromosome in common with the annotation: it has {examples(contigs) or 'none'}, and the "
            f"annotation has {examples(chroms)}. Use the annotation of the genome that the reads were aligned to, "
            "or give a file of aliases."
        )


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def read_aliases(path: Path | None) -> dict[str, str]:
    """From lines of `name in the annotation,name in the reads`, as featureCounts' -A takes them."""
    if path is None:
        return {}
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise RnaduckError(f"Cannot open {path}: {error.strerror}.") from None
    aliases: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        names = re.findall(r'[^,;\s"]+', line)
        if not names or names[0].startswith("#"):
            continue
        if len(names) != 2:
            raise RnaduckError(
                f"{path}, line {number}: expected a name in the annotation, a comma, and its name in the reads."
            )
        if aliases.setdefault(names[1], names[0]) != names[0]:
            raise RnaduckError(f"{path}, line {number}: {names[1]} is already the alias of {aliases[names[1]]}.")
    return aliases


def _without_style(name: str) -> str:
    bare = name.upper().removeprefix("CHR")
    return "MT" if bare == "M" else bare
