"""The negative-binomial kernel against scipy and dense linear algebra."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from rnaduck.udfs import negative_binomial as nb

GENES = 40


def twin_likelihood(counts, means, dispersions):
    size = 1 / dispersions
    choices = special.gammaln(counts + size) - special.gammaln(size) - special.gammaln(counts + 1)
    return (choices + special.xlogy(counts, means / (means + size)) - size * np.log1p(means / size)).sum(axis=0)


@pytest.fixture(params=["groups", "pairs", "slopes"])
def case(request):
    random = np.random.default_rng(1)
    treated = np.arange(12) % 2
    extra = {
        "groups": np.empty((12, 0)),
        "pairs": np.eye(6).repeat(2, axis=0)[:, 1:],
        "slopes": np.c_[random.normal(size=(12, 2)), np.arange(12) < 5, np.arange(12) % 3 == 0],
    }
    design = np.c_[np.ones(12), extra[request.param], treated]
    offsets = random.normal(0, 0.5, (12, GENES))
    dispersions = 10 ** random.uniform(-3, 0.5, GENES)
    means = np.exp(offsets + random.uniform(1, 12, GENES))
    return design, random.gamma(1 / dispersions, means * dispersions) + 0.3, offsets, means, dispersions


def test_likelihood_and_deviance(case):
    _, counts, _, means, dispersions = case
    counts[0] = 0
    expected = twin_likelihood(counts, means, dispersions)
    np.testing.assert_allclose(nb.log_likelihood(counts, means, dispersions), expected, rtol=1e-9)
    saturated = twin_likelihood(counts, counts, dispersions)
    np.testing.assert_allclose(nb.deviance(counts, means, dispersions), 2 * (saturated - expected), rtol=1e-8)


@pytest.mark.parametrize("dispersion", [0, 1e-14])
def test_no_digits_are_lost_near_the_poisson(dispersion):
    counts, means = np.array([[0.0, 3, 2000]]), np.array([[0.2, 5, 1900]])
    expected = stats.poisson.logpmf(counts, means)[0]
    np.testing.assert_allclose(nb.log_likelihood(counts, means, dispersion), expected, atol=1e-9)


@pytest.mark.parametrize("ridge", [0.0, 0.7])
def test_fit_is_the_maximum(case, ridge):
    design, counts, offsets, _, dispersions = case
    fit = nb.Model(design).fit(counts, offsets, dispersions, ridge=ridge, tolerance=1e-11)
    assert fit.converged.all()
    for gene in range(0, GENES, 8):

        def loss(beta, gene=gene):
            means = np.exp(design @ beta + offsets[:, gene])
            return ridge * beta @ beta / 2 - twin_likelihood(counts[:, gene], means, dispersions[gene])

        found = fit.coefficients[:, gene]
        assert loss(found) < optimize.minimize(loss, found + 0.1).fun + 1e-6


def test_a_group_without_counts_gets_means_of_zero():
    design = np.c_[np.ones(6), np.arange(6) // 3]
    counts = np.array([[0.0, 0, 0, 5, 9, 7], [1e6, 0, 2e6, 0, 0, 0], [0, 0, 0, 0, 0, 0]]).T
    fit = nb.Model(design).fit(counts, np.zeros((6, 1)), 0.1)
    assert fit.converged.all()
    np.testing.assert_allclose(fit.means[[0, 3]], [[0, 1e6, 0], [7, 0, 0]], atol=1e-6, rtol=1e-6)


def test_hat_values_errors_and_adjustment(case):
    design, _, _, means, dispersions = case
    model, weights = nb.Model(design), nb.fisher_weights(means, dispersions)
    information = np.einsum("sg,sp,sq->gpq", weights, design, design)
    ridge, contrast = np.linspace(0.1, 2, design.shape[1]), np.linspace(-1, 2, design.shape[1])
    inverse = np.linalg.inv(information + np.diag(ridge))
    hats = np.einsum("sg,sp,gpq,sq->sg", weights, design, inverse, design)
    np.testing.assert_allclose(model.hat_values(weights, ridge), hats)
    errors = np.sqrt(contrast @ (inverse @ information @ inverse) @ contrast)
    np.testing.assert_allclose(model.standard_errors(weights, contrast, ridge), errors)
    np.testing.assert_allclose(model.cox_reid(means, dispersions), -np.linalg.slogdet(information)[1] / 2, atol=1e-9)


def test_ascent_reaches_the_posterior_mode(case):
    design, counts, _, means, dispersions = case
    model, centres = nb.Model(design), np.log(dispersions) + 0.5

    def loss(position, gene):
        own = means[:, [gene]], np.exp(position)
        adjusted = twin_likelihood(counts[:, [gene]], *own) + model.cox_reid(*own)
        return (position - centres[gene]) ** 2 - adjusted[0]

    modes = [optimize.minimize_scalar(loss, bounds=(-12, 4), args=(gene,)).x for gene in range(GENES)]
    # Three copies, so that genes have to wait for a lane.
    tiled = (np.tile(values, 3) for values in (counts, means, dispersions * 20, centres))
    np.testing.assert_allclose(np.log(nb.ascend(model.equations, *tiled, 0.5).dispersions), modes * 3, atol=0.01)
