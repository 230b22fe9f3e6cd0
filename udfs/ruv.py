"""Removal of unwanted variation (Risso et al. 2014): factors of what varies in control genes, or in residuals."""

from dataclasses import dataclass

import numpy as np

from . import negative_binomial as nb
from .comparison import USUAL_VARIABLE, plan_fit
from .design import TOLERANCE, Design
from .edger import fits
from .edger.dispersion import Dispersions
from .errors import InputError, choose_method
from .experiment import Experiment, Floats, Mask
from .normalization import Scaled, scale, upper_quartile_size_factors

_MOST_CHANGED = 5000  # the genes that are no empirical controls; at most half of all


@dataclass(frozen=True)
class Unwanted:
    logs: Floats  # genes by samples: ln(1 + upper-quartile counts)
    factors: Floats  # samples by k, orthonormal, each with a mean of 0

    def corrected_counts(self) -> Floats:
        return np.asarray(np.maximum(np.rint(np.expm1(self.logs - self.logs @ self.factors @ self.factors.T)), 0))


def find_unwanted(
    experiment: Experiment,
    method: str,
    k: int = 1,
    controls: list[str] | None = None,
    variable: str | None = None,
    design: str | None = None,
) -> Unwanted:
    by_residuals = choose_method(method, {"ruvg": False, "ruvr": True})
    if isinstance(k, bool) or not isinstance(k, int) or k < 1:
        raise InputError(f"k := takes the number of factors, a whole number of at least 1, not {k!r}.")
    experiment.require_counts()
    scaled = scale(experiment.counts, experiment.log_offsets, upper_quartile_size_factors)
    logs = np.log1p(np.rint(scaled.counts / np.exp(scaled.log_factors())))
    seen = np.asarray(experiment.counts.any(axis=1))
    chosen = seen if controls is None else _named(experiment, controls, seen)
    if controls is not None and not by_residuals:
        return Unwanted(logs, _leading_factors(logs[chosen], k, "control genes"))
    fitted = plan_fit(experiment.sheet, experiment.settings, experiment.warn, design=design, variable=variable).design
    offsets = None if scaled.log_offsets is None else scaled.log_offsets[seen]
    estimates = Dispersions(Scaled(scaled.counts[seen], scaled.size_factors, offsets), fitted.matrix)
    if by_residuals:
        return Unwanted(logs, _leading_factors(_deviance_residuals(estimates)[chosen[seen]], k, "residuals"))
    null = _without(fitted, experiment, variable or experiment.settings.get("variable", USUAL_VARIABLE))
    return Unwanted(logs, _leading_factors(logs[seen][_least_changed(estimates, null)], k, "control genes"))


def _named(experiment: Experiment, controls: list[str], seen: Mask) -> Mask:
    wanted = set(controls)
    chosen = seen & np.array([gene in wanted for gene in experiment.gene_ids])
    if not chosen.any():
        raise InputError("No gene of controls := has counts in the source. Check that both spell the ids alike.")
    if unknown := len(wanted.difference(experiment.gene_ids)):
        experiment.warn(f"The source lacks {unknown} of the {len(wanted)} control genes. The others are used.")
    return np.asarray(chosen)


def _without(design: Design, experiment: Experiment, variable: str) -> Floats:
    """A basis of what the design fits while the variable is held still; or while all is, if it has no such column."""
    columns = {used.column for used in design.covariates}
    held = {column for column in columns if column.lower() == variable.lower()} or columns
    if not held:
        raise InputError("Empirical controls need a design with something to test. Name the genes with controls :=.")
    samples = len(experiment.sample_ids)
    sheet = {**experiment.sheet, **{column: [experiment.sheet[column][0]] * samples for column in held}}
    rows = design.rows(sheet, samples) / np.linalg.norm(design.matrix, axis=0)
    basis, lengths, _ = np.linalg.svd(rows, full_matrices=False)
    return np.asarray(basis[:, lengths > TOLERANCE])


def _least_changed(estimates: Dispersions, null: Floats) -> Mask:
    """By the likelihood-ratio test."""
    full, reduced = (fits.deviances(one, estimates.data, estimates.tagwise) for one in (estimates.model.design, null))
    kept = np.ones(full.size, np.bool_)
    kept[np.argsort(full - reduced, kind="stable")[: min(_MOST_CHANGED, full.size // 2)]] = False
    return kept


def _deviance_residuals(estimates: Dispersions) -> Floats:
    """Genes by samples."""

    def residuals(counts: Floats, offsets: Floats, dispersions: Floats) -> list[Floats]:
        means = estimates.model.fit(counts, offsets, dispersions).means
        deviances = nb.deviance(counts.reshape(1, -1), means.reshape(1, -1), np.tile(dispersions, len(counts)))
        return [np.sign(counts - means) * np.sqrt(np.maximum(deviances, 0)).reshape(counts.shape)]

    return nb.by_blocks(residuals, estimates.model.cells_per_gene, *estimates.data, estimates.tagwise)[0].T


def _leading_factors(values: Floats, k: int, subject: str) -> Floats:
    """The first singular vectors over the samples, each turned so that its largest entry is positive."""
    centred = values - values.mean(axis=1, keepdims=True)
    variances, vectors = np.linalg.eigh(centred.T @ centred)
    if k > (rank := np.count_nonzero(variances > 1e-12 * max(variances[-1], 1))):
        raise InputError(f"k := asks for {k} factors, but the {subject} vary in only {rank} ways. Ask for fewer.")
    factors = vectors[:, ::-1][:, :k]
    return np.asarray(factors * np.sign(factors[np.abs(factors).round(9).argmax(axis=0), np.arange(k)]))
