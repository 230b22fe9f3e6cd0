"""What the bridge hands to an array function, and what it takes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, listing

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Value = str | float | bool | None

# The columns of a sample sheet by name, `sample_id` among them.
Sheet = Mapping[str, Sequence[Value]]

# Columns of one length: arrays of numbers, in which NaN becomes NULL, and lists of text.
Table = Mapping[str, Floats | Sequence[str | None]]


@dataclass(frozen=True)
class Experiment:
    """Genes and samples are in the order of their ids. The counts are complete, finite and not negative."""

    counts: Floats  # genes by samples
    gene_ids: list[str]
    sample_ids: list[str]
    sheet: Sheet
    settings: Mapping[str, str]  # the study's stored defaults
    warn: Callable[[str], None]
    log_offsets: Floats | None = None  # genes by samples, finite
    exon_ids: list[str] | None = None  # if the rows are exons; `gene_ids` then has each one's gene
    measures: Floats | None = None  # genes by samples: another number that the function asked for; 0 if not given

    def require_counts(self) -> None:
        if not self.gene_ids:
            raise InputError(
                f"The source has no rows for the sheet's samples ({listing(self.sample_ids)}). "
                "Load their counts, and check that both spell the names alike."
            )
        self.refuse_empty(self.counts, "any gene")

    def refuse_empty(self, counts: Floats, genes: str) -> None:
        if empty := [self.sample_ids[sample] for sample in np.flatnonzero(~counts.any(axis=0))]:
            raise InputError(
                f"These samples are empty, with no counts in {genes}: {listing(empty)}. "
                "Exclude them, or leave them out of the sheet."
            )
