"""The rows of `fit_mixture`."""

import numpy as np

from ..errors import InputError, listing
from ..experiment import Experiment, Floats, Mask, Table
from ..mixture.model import MixtureFit, fit_titration
from ..mixture.selection import Groups, chosen, expressed, read_proportions, require_genes
from ..normalization import scale, tmm_size_factors

_UNEQUAL_DEPTH = 1.25


def fit_mixture(
    experiment: Experiment,
    proportion: str,
    per: str | None,
    leave_out: object,
    variable: str | None,
    min_cpm: float,
    min_samples: float | None,
) -> Table:
    """The fits' values run through all genes of one fit after another. The names are given once, for SQL to repeat."""
    experiment.require_counts()
    proportions, kits = read_proportions(experiment, proportion), _kits(experiment, per)
    kept = _genes_to_fit(experiment, proportions, kits, min_cpm, min_samples)
    counts = experiment.counts.T.compress(kept, axis=1).T
    experiment.refuse_empty(counts, "the expressed genes")
    _compare_depths(experiment, counts, kits, per)

    remaining: dict[str | None, Mask] = {None: np.ones(proportions.size, np.bool_)}
    if leave_out is not None:
        groups = Groups(experiment, variable)
        comparisons = groups.comparisons(leave_out, "leave_out")
        remaining = {name: ~(groups.having(pair[0]) | groups.having(pair[1])) for name, pair in comparisons.items()}
    labels, fits = [(kit, comparison) for kit in kits for comparison in remaining], []
    for kit, comparison in labels:
        samples = kits[kit] & remaining[comparison]
        if np.unique(proportions[samples]).size < 2:
            which = (f" with {per} '{kit}'" if kit else "") + (f" outside '{comparison}'" if comparison else "")
            raise InputError(
                f"The samples{which} have fewer than two different proportions, so no curve can be fitted."
            )
        fits.append(fit_samples(counts[:, samples], proportions[samples]))
    return {
        "gene_id": chosen(experiment.gene_ids, kept),
        "level": [kit for kit, _ in labels],
        "comparison": [comparison for _, comparison in labels],
        **dict(zip(MixtureFit._fields, np.hstack(fits), strict=True)),
    }


def fit_samples(counts: Floats, proportions: Floats) -> MixtureFit:
    """On voom's log2 counts per million, after TMM."""
    millions = (scale(counts, None, tmm_size_factors).library_sizes + 1) / 1e6
    return fit_titration(np.log2((counts + 0.5) / millions), proportions, float(np.log2(0.5 / millions).mean()))


def _genes_to_fit(
    experiment: Experiment, proportions: Floats, kits: dict[str | None, Mask], min_cpm: float, min_samples: float | None
) -> Mask:
    """Those that every kit expresses, by default in as many samples as its rarest proportion has."""
    kept = np.ones(len(experiment.gene_ids), np.bool_)
    for samples in kits.values():
        replicates = int(np.unique(proportions[samples], return_counts=True)[1].min())
        kept &= expressed(experiment.counts[:, samples], min_cpm, replicates if min_samples is None else min_samples)
    require_genes(kept)
    return kept


def _kits(experiment: Experiment, per: str | None) -> dict[str | None, Mask]:
    if per is None:
        return {None: np.ones(len(experiment.sample_ids), np.bool_)}
    groups = Groups(experiment, per)
    if groups.column.lower() in ("gene_id", "comparison", *MixtureFit._fields):
        raise InputError(
            f"The result has a column {groups.column} of its own. Rename the sheet's, to use it as per :=."
        )
    if missing := chosen(experiment.sample_ids, np.array([level is None for level in groups.of_samples])):
        raise InputError(f"{groups.column} is missing for {listing(missing)}. Fill it in, or leave those samples out.")
    return {level: groups.having(level) for level in sorted(groups.sizes)}


def _compare_depths(experiment: Experiment, counts: Floats, kits: dict[str | None, Mask], per: str | None) -> None:
    sizes = counts.sum(axis=0)
    depths = {kit: float(np.median(sizes[samples])) for kit, samples in kits.items()}
    if max(depths.values()) > _UNEQUAL_DEPTH * min(depths.values()):
        medians = ", ".join(f"{depth:,.0f} for '{kit}'" for kit, depth in depths.items())
        experiment.warn(
            f"The levels of {per} differ in depth: the median library counts {medians}. Fewer counts raise stdev and "
            "shrink m, so compare them on well-expressed genes, or at equal depth."
        )
