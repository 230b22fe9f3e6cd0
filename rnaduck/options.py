"""What `load` is asked to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class LoadOptions:
    """The arguments of `Study.load`, which describes them."""

    files: Sequence[PathLike] = ()
    annotation: PathLike | None = None
    transcript_map: Any = None
    samples: Any = None
    counts: Any = None
    lengths: Any = None
    exon_counts: Any = None
    strand: str = "auto"
    fasta: PathLike | None = None
    aliases: PathLike | None = None
    keep: str | Sequence[str] = ()
    alignments: bool = True
    replace: bool = False
    threads: int | None = None
    memory: str | None = None
    scheduler: Any = None
    progress: bool = False
