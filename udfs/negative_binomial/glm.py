"""Fitting by iteratively reweighted least squares, and what follows from a fit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..experiment import Floats, Mask
from ..threads import gene_blocks, parallel_map
from .likelihood import dispersion_likelihood, linearise, per_gene
from .systems import NormalEquations, SparseMatrix

_LONGEST_STEP = 5.0  # in the log of any mean; Newton overshoots where the likelihood is nearly flat
_SINGULAR = 1e-12  # keeps a step finite where a group has no counts


class Fit(NamedTuple):
    coefficients: Floats  # coefficients by genes
    means: Floats  # samples by genes
    deviances: Floats
    converged: Mask


def columns(values: NDArray[Any], genes: NDArray[np.intp]) -> NDArray[Any]:
    """Some genes of an array. One that has a single column for all genes stays as it is."""
    return values if values.shape[-1] == 1 and genes.size else values.take(genes, axis=-1)


def by_blocks(
    function: Callable[..., Sequence[NDArray[Any]]], cells_per_gene: int, counts: Floats, *others: NDArray[Any]
) -> list[NDArray[Any]]:
    """Call `function` on runs of genes in parallel, and join each of its results. Genes are the last axis of all."""

    def run(block: slice) -> Sequence[NDArray[Any]]:
        parts = (values if values.shape[-1] == 1 else values[..., block] for values in (counts, *others))
        return function(*map(np.ascontiguousarray, parts))

    results = parallel_map(run, gene_blocks(counts.shape[-1], cells_per_gene))
    return [np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True)]


def fisher_weights(means: Floats, dispersions: Floats | float) -> Floats:
    return means / (1 + means * dispersions)


class Model:
    """A design of full rank, samples by coefficients. Offsets are logs: samples by genes, or samples by 1."""

    def __init__(self, design: Floats) -> None:
        self.design = design
        self.equations = NormalEquations(design)
        self._design, self._transposed = SparseMatrix(design), SparseMatrix(design.T)
        self._unweighted = self.equations.factorise(np.ones((len(design), 1)), _SINGULAR)
        self.residual_df = design.shape[0] - design.shape[1]
        self.cells_per_gene = len(design) + self.equations.size

    def predict(self, coefficients: Floats) -> Floats:
        return self._design @ coefficients

    def least_squares(self, values: Floats) -> Floats:
        return self.equations.solve(self._unweighted.repeat(values.shape[1], axis=1), self._transposed @ values)

    def fit(
        self,
        counts: Floats,
        offsets: Floats,
        dispersions: Floats | float,
        *,
        start: Floats | None = None,
        ridge: Floats | float = 0.0,
        min_mean: float = 0.0,
        tolerance: float = 1e-8,
        baseline: Floats | float = 0.0,
        iterations: int = 100,
    ) -> Fit:
        """Minimise deviance + sum(ridge * coefficients**2), until it moves by under `tolerance` of it plus `baseline`.

        Steps that make it worse are halved. With `min_mean`, each step instead starts from means raised to that floor,
        as in DESeq2, which keeps the coefficients of groups without counts finite.
        """
        samples, genes = counts.shape
        if start is None:
            start = self.least_squares(np.log(counts * np.exp(-offsets) + 0.1 * np.exp(-offsets.mean(axis=0))))
        fit = Fit(np.empty(start.shape), np.empty((samples, genes)), np.empty(genes), np.zeros(genes, bool))
        dispersions, baseline = per_gene(dispersions, genes), per_gene(baseline, genes) + 0.1
        penalties = np.full(len(start), ridge)[:, None]
        active, best = np.arange(genes), np.full(genes, np.inf)
        coefficients = accepted = start
        for iteration in range(iterations + 1):
            log_means = self.predict(coefficients)
            log_means += offsets
            means, weights, scores, deviances = linearise(counts, log_means, dispersions, min_mean)
            loss = deviances if min_mean else deviances + (penalties * np.square(coefficients)).sum(axis=0)
            converged = np.abs(loss - best) < tolerance * (np.abs(loss) + baseline)
            finished = converged | (iteration == iterations)
            if min_mean:
                scores += weights * (log_means - offsets)
                proposed = self.equations.solve(self.equations.factorise(weights, ridge), self._transposed @ scores)
                best = loss
            else:
                gradient = self._transposed @ scores - penalties * coefficients
                step = self.equations.solve(self.equations.factorise(weights, ridge + _SINGULAR), gradient)
                step = np.nan_to_num(step, copy=False, posinf=0, neginf=0)
                step *= _LONGEST_STEP / np.maximum(np.abs(self.predict(step)).max(axis=0), _LONGEST_STEP)
                better = loss <= best
                proposed = np.where(better, coefficients + step, (coefficients + accepted) / 2)
                accepted, best = np.where(better, coefficients, accepted), np.where(better, loss, best)
            if finished.any():
                done, rest = np.flatnonzero(finished), np.flatnonzero(~finished)
                for result, values in zip(fit, (coefficients, means, deviances, converged), strict=True):
                    result[..., active[done]] = values.take(done, axis=-1)
                if not rest.size:
                    break
                state = active, counts, offsets, dispersions, baseline, best, accepted, proposed
                active, counts, offsets, dispersions, baseline, best, accepted, proposed = (
                    columns(values, rest) for values in state
                )
            coefficients = proposed
        return fit

    def hat_values(self, weights: Floats, ridge: Floats | float = 0.0) -> Floats:
        return weights * self.equations.prediction_variances(self.equations.factorise(weights, ridge + _SINGULAR))

    def standard_errors(self, weights: Floats, contrast: Floats, ridge: Floats | float = 0.0) -> Floats:
        """Of one contrast of the coefficients; with a ridge, by the sandwich formula."""
        sides = contrast[:, None].repeat(weights.shape[1], axis=1)
        influence = self.predict(self.equations.solve(self.equations.factorise(weights, ridge + _SINGULAR), sides))
        return np.asarray(np.sqrt(np.einsum("sg,sg,sg->g", weights, influence, influence)))

    def cox_reid(self, means: Floats, dispersions: Floats | float) -> Floats:
        """What Cox and Reid (1987) add to the log-likelihood for having estimated the coefficients."""
        factors = self.equations.factorise(fisher_weights(means, dispersions), _SINGULAR)
        return -0.5 * self.equations.log_determinants(factors)

    def adjusted_likelihood(self, counts: Floats, means: Floats, dispersions: Floats | float) -> Floats:
        """At fixed means, and but for terms that are free of the dispersion."""
        return dispersion_likelihood(counts, means, dispersions)[0] + self.cox_reid(means, dispersions)
