"""The parts of edgeR's methods, against slow and obvious twins and against limma."""

import duckdb
import numpy as np
import pytest
from scipy import special, stats

from rnaduck.udfs import negative_binomial as nb
from rnaduck.udfs.edger import fits, grid
from rnaduck.udfs.edger.exact import exact_pvalues
from rnaduck.udfs.edger.local_means import local_means
from rnaduck.udfs.edger.quantiles import move_counts
from rnaduck.udfs.moderation import moderate_robustly, moderate_variances
from tests.statistics.test_edger import STORED


@pytest.fixture
def random():
    return np.random.default_rng(5)


def test_tables_of_likelihoods(random):
    counts = np.exp(random.uniform(-5, 14, (5, 200))) * (random.random((5, 200)) < 0.8)
    y, r = counts[:, :, None], grid.SIZES
    gammas = (special.gammaln(y + r) - special.gammaln(r)).sum(axis=0)
    conditional = gammas + special.gammaln(5 * r) - special.gammaln(y.sum(axis=0) + 5 * r)
    saturated = gammas + (r * np.log(r) - (y + r) * np.log(y + r)).sum(axis=0)
    for tabled, twin in ((grid.conditional_likelihoods, conditional), (grid.saturated_likelihoods, saturated)):
        np.testing.assert_allclose(np.diff(tabled(counts)), np.diff(twin), atol=1e-5)


def test_peaks_of_cubics_are_exact_and_stay_on_the_grid():
    tops = np.array([-3, 0.2, 7.5, 11, 19.9, 25])
    distances = np.arange(21) - tops[:, None]
    found = grid.peaks(-(distances**2) + 0.01 * distances**3)
    np.testing.assert_allclose(np.log2(found / grid.DISPERSIONS[0]), np.clip(tops, 0, 20), atol=1e-9)


def test_moved_counts_keep_their_quantiles(random):
    means, dispersions = np.exp(random.uniform(-1, 9, 5000)), np.exp(random.uniform(-7, 1, 5000))
    new_means = means * np.exp(random.uniform(-1, 1, 5000))
    counts = random.poisson(means * random.gamma(1 / dispersions, dispersions)).astype(float)
    deviations = [np.sqrt(mean + dispersions * mean**2) for mean in (means, new_means)]
    old, new = (stats.gamma((m / s) ** 2, scale=s**2 / m) for m, s in zip((means, new_means), deviations, strict=True))
    twin = (new.ppf(old.cdf(counts)) + new_means + (counts - means) * deviations[1] / deviations[0]) / 2
    assert (np.abs(move_counts(counts, means, new_means, dispersions) - twin) < 1e-3 * deviations[1]).all()


def test_exact_pvalues_are_doubled_tails(random):
    totals, dispersions = np.floor(np.exp(random.uniform(-1, 6.7, (2, 300)))), np.exp(random.uniform(-8, 3, 300))
    split = stats.betabinom(totals.sum(axis=0).astype(int), 2 / dispersions, 5 / dispersions)
    chances = split.pmf(np.arange(1700)[:, None])
    side = np.sign(5 * totals[0] - 2 * totals[1])
    twin = 2 * (chances * (side * (np.arange(1700)[:, None] - totals[0]) >= 0)).sum(axis=0)
    np.testing.assert_allclose(
        exact_pvalues(totals, np.array([2.0, 5]), dispersions), np.minimum(twin, 1), 1e-8, 1e-250
    )


def test_residual_df_leaves_out_zeros(random):
    design = np.column_stack([np.repeat(np.eye(4), 3, axis=0), np.tile([0, 1, 1], 4), random.uniform(20, 70, 12)])
    zeros = random.random((12, 300)) < np.linspace(0, 0.7, 300)
    twin = [np.sum(~zero) - np.linalg.matrix_rank(design[~zero]) for zero in zeros.T]
    assert fits.residual_df(nb.Model(design), zeros).tolist() == twin


def test_local_means_of_ties_are_their_own_means(random):
    x, y = np.repeat([0.1, 0.7, 5.3], [60, 30, 60]), random.normal(size=(150, 2))
    smooth = local_means(x, y, 0.3)
    np.testing.assert_allclose(smooth[[0, -1]], [y[:60].mean(axis=0), y[90:].mean(axis=0)])
    assert np.isfinite(smooth).all()


@pytest.mark.parametrize("case", ["varied", "alike"])
def test_moderation_as_in_limma(case):
    stored = duckdb.connect().sql(f"""FROM '{STORED}/moderation.tsv.gz' WHERE "case" = '{case}'""").fetchnumpy()
    variances, df = stored["variances"], stored["df"].astype(float)
    np.testing.assert_allclose(moderate_variances(variances, df).variances, stored["plain"], 1e-6)
    np.testing.assert_allclose(
        moderate_variances(variances, df, stored["covariate"]).variances, stored["trended"], 1e-6
    )
    np.testing.assert_allclose(moderate_robustly(variances, df).variances, stored["robust"], 1e-4)
