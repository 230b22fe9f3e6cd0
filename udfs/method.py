"""What the methods of `de` and `diff_splice` are given, and what they give back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison
from .experiment import Floats, Mask
from .normalization import Scaled


@dataclass(frozen=True)
class Request:
    """What to test."""

    comparison: Comparison
    min_log2fc: float = 0  # only with one contrast
    warn: Callable[[str], None] = lambda _: None
    empty_rows: int = 0  # of the source, left out for having no counts; 0 if the expression filter chose the rows


@dataclass(frozen=True)
class Tests:
    """A method's answer, with one value for each row that it was given. NaN becomes NULL, and needs a note."""

    # Some of log2fc, log2fc_se, log2fc_shrunk, stat and pvalue; padj and mean_count where the method has its own.
    columns: Mapping[str, Floats]
    notes: Mapping[str, Mask] = field(default_factory=dict)  # the rows that each applies to; a later one wins


@dataclass(frozen=True)
class Exons:
    """Which gene each row of counts belongs to. A gene's exons are adjacent, and it may have only one."""

    genes: NDArray[np.intp]  # 0, 0, 0, 1, 2, 2, ... with no number skipped

    @property
    def starts(self) -> NDArray[np.intp]:
        """Each gene's first row, as `np.add.reduceat` takes it."""
        return np.flatnonzero(np.diff(self.genes, prepend=-1))

    @property
    def per_gene(self) -> NDArray[np.intp]:
        return np.bincount(self.genes)


class SpliceTests(NamedTuple):
    exons: Tests  # log2fc, stat, pvalue
    genes: Tests  # stat, pvalue


GeneTest = Callable[[Scaled, Request], Tests]
SpliceTest = Callable[[Scaled, Exons, Request], SpliceTests]
