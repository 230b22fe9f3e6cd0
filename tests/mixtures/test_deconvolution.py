import contextlib

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from rnaduck import RnaduckWarning
from rnaduck.udfs.deconvolution import isopure
from rnaduck.udfs.deconvolution.convolution import convolve

WIDE, LOW = (0.25, 0.5, 0.75), (0.1, 0.2, 0.3)


def load(db, mixed, pure, other=None):
    """Matrices of genes by samples, as `counts` and `samples`."""
    groups = {"mixed": mixed, "pure": pure} | ({} if other is None else {"other": other})
    conditions = [name for name, matrix in groups.items() for _ in matrix.T]
    names, matrix = [f"s{sample:02}" for sample in range(len(conditions))], np.hstack(list(groups.values()))
    genes, samples = np.indices(matrix.shape).reshape(2, -1)
    rows = pd.DataFrame({"sample_id": np.take(names, samples), "gene_id": genes, "count": matrix.ravel()})
    db.sql("CREATE OR REPLACE TABLE counts AS FROM cells", cells=rows)
    sheet = pd.DataFrame({"sample_id": names, "condition": conditions})
    db.sql("CREATE OR REPLACE TABLE samples AS FROM sheet", sheet=sheet)


def estimates(db, arguments=""):
    return db.sql(f"FROM deconvolve('pure'{arguments}) ORDER BY sample_id").df().proportion.to_numpy()


def profiles(db, method):
    """The proportions, and the profiles as genes by samples."""
    rows = db.sql(f"FROM deconvolve('pure', 'other', '{method}', profiles := true)").df()
    table = rows.astype({"gene_id": int}).pivot(index="gene_id", columns="sample_id", values="cpm")
    return rows.groupby("sample_id").proportion.first().to_numpy(), table


def log_correlations(table, counts):
    true = np.log2(1e6 * counts[table.index] / counts.sum() + 1)
    return np.corrcoef(true, np.log2(table.to_numpy().T + 1))[0, 1:]


def mix_reads(db, first, second, held_out, shares, each=4):
    """Libraries of 10 million reads drawn from one replicate of each line. The others are the references."""
    random, true = np.random.default_rng(100 + held_out), np.repeat(shares, each)
    one, two = (line[:, held_out] / line[:, held_out].sum() for line in (first, second))
    mixed = np.array([random.multinomial(10_000_000, (1 - share) * one + share * two) for share in true]).T
    load(db, mixed, np.delete(first, held_out, axis=1), np.delete(second, held_out, axis=1))
    return true


def lines(data, name, *conditions):
    matrix = pd.read_csv(data / "counts" / name / "counts.tsv.gz", sep="\t", index_col=0)
    sheet = pd.read_csv(data / "counts" / name / "samples.tsv", sep="\t")
    matrix = matrix[matrix.any(axis=1)]
    return [matrix[sheet.sample_id[sheet.condition == condition]].to_numpy() for condition in conditions]


def simulate(shares, spread, genes=2000, references=4):
    """Mixtures in which every sample has its own level of each source, and those levels of the second."""
    random = np.random.default_rng(11)
    first = random.lognormal(6, 1.3, genes)
    second = first * 2 ** random.normal(0, spread, genes)
    second *= first.sum() / second.sum()

    def levels(means, samples):
        return means[:, None] * random.gamma(50, 1 / 50, (genes, samples))

    own = levels(second, len(shares))
    mixed = (1 - shares) * levels(first, len(shares)) + shares * own
    return [random.poisson(means) for means in (mixed, levels(first, references), levels(second, references))], own


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shares", [WIDE, LOW])
def test_real_libraries_mixed_by_sampling(db, data, shares):
    first, second = lines(data, "mixology_pure", "HCC827", "H1975")
    errors = []
    for held_out in range(3):
        true = mix_reads(db, first, second, held_out, shares)
        found, table = profiles(db, "demix")
        assert np.abs(found - true).mean() <= 0.03
        assert log_correlations(table, second[:, held_out]).min() > 0.95
        errors.append(np.abs(estimates(db, ", other := 'other'") - true).mean())
    assert np.mean(errors) <= 0.015


@pytest.mark.filterwarnings("ignore:The data cannot fix")
def test_poor_mixtures_of_an_odd_culture(db, data):
    """More genes differ between this culture and the references than the second source raises."""
    true = mix_reads(db, *lines(data, "mixology_pure", "HCC827", "H1975"), 0, (0.05, 0.1, 0.15), each=1)
    np.testing.assert_allclose(estimates(db, ", 'other', 'demix'"), true, atol=0.07)


@pytest.mark.parametrize(
    ("name", "pair", "shares"),
    [("mixology_pure", ("HCC827", "H1975"), [0.2] * 4), ("mixology_pilot", ("A549", "H838"), [0.2, 0.4])],
)
def test_warns_where_the_mixtures_cannot_check_the_references(db, data, name, pair, shares):
    mix_reads(db, *lines(data, name, *pair), 0, shares, each=1)
    with pytest.warns(RnaduckWarning, match="too few different proportions"):
        estimates(db, ", 'other', 'demix'")


def test_isopure_overestimates_real_libraries(db, data):
    first, second = lines(data, "mixology_pure", "HCC827", "H1975")
    true = mix_reads(db, first, second, 1, WIDE)
    with pytest.warns(RnaduckWarning, match="cannot fix the scale"):
        found, table = profiles(db, "isopure")
    assert (found > true + 0.2).all()
    assert found[0] < 0.8 < 0.99 < found[-1]
    assert log_correlations(table, second[:, 1]).min() > 0.95


@pytest.mark.parametrize("method", ["demix", "nnls"])
def test_seqc_has_more_mrna_in_a(real_study, method):
    found = real_study("seqc").sql(f"FROM deconvolve('B', 'A', '{method}') ORDER BY sample_id").df()
    assert list(found.proportion) == pytest.approx([0.794] * 4 + [0.294] * 4, abs=0.005)


def test_convolution_is_the_sum_over_all_splits():
    random = np.random.default_rng(0)
    for _ in range(200):
        means, dispersions = random.lognormal(3, 2, (2, 1)), random.uniform(0.001, 0.3, (2, 1))
        count = random.poisson(means.sum() * random.lognormal(0, 0.3))
        splits = np.array([np.arange(count + 1), np.arange(count, -1, -1)])
        terms = stats.nbinom.logpmf(splits, 1 / dispersions, 1 / (1 + dispersions * means)).sum(axis=0)
        found = convolve(np.array([count]), means, dispersions)
        assert found.log_probability[0] == pytest.approx(logsumexp(terms), abs=0.1)
        nudge = np.array([[1], [1 + 1e-5]])
        for slope, moved in (
            (found.by_log_mean, (means * nudge, dispersions)),
            (found.by_log_dispersion, (means, dispersions * nudge)),
        ):
            change = convolve(np.array([count]), *moved).log_probability - found.log_probability
            assert slope[1] == pytest.approx(change / 1e-5, rel=1e-2, abs=2e-3)


def test_isopure_ends_where_em_stays():
    """The EM updates of step 1, with the prior at its least strength, leave the answer as it is."""
    (mixed, pure, _), _ = simulate(np.repeat(WIDE, 2), 1.5, genes=300, references=1)
    panel = pure.clip(1) / pure.clip(1).sum()
    found, concentrations, profile = isopure._shared_profile(mixed.astype(float), panel)
    weights = found
    for _ in range(2000):
        sources = np.column_stack([panel, profile])
        ratios = mixed / (sources @ weights)
        profile = profile * (ratios @ weights[-1]) + panel[:, 0] / panel.min() - 1
        weights = weights * (sources.T @ ratios) + concentrations[:, None] - 1
        profile, weights = profile / profile.sum(), weights / weights.sum(axis=0)
    np.testing.assert_allclose(weights, found, atol=1e-3)
    assert 0.3 < found[-1, 0] < found[-1, 2] < 0.95 < found[-1, 4]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shares", [[0.4], [0.2, 0.6], [0.5] * 6, [0, 0.3, 0.6, 1], np.linspace(0.1, 0.9, 12)])
@pytest.mark.parametrize("references", [1, 4])
def test_simulated_designs(db, shares, references):
    load(db, *simulate(np.array(shares), 2, references=references)[0])
    np.testing.assert_allclose(estimates(db, ", other := 'other'"), shares, atol=0.02)
    with pytest.warns(RnaduckWarning, match="too few") if len(set(shares)) < 3 else contextlib.nullcontext():
        np.testing.assert_allclose(estimates(db, ", 'other', 'demix'"), shares, atol=0.06)


@pytest.mark.filterwarnings("ignore:The data cannot fix")
@pytest.mark.parametrize("method", ["demix", "isopure"])
def test_profiles_follow_each_samples_own_levels(db, method):
    matrices, own = simulate(np.repeat([0.5, 0.8], 4), 2)
    load(db, *matrices)
    _, table = profiles(db, method)
    np.testing.assert_allclose(table.sum(), 1e6)
    found, true = (np.log(levels[:, 4:]) for levels in (table.to_numpy(), own[table.index]))
    departures = [(logs - logs.mean(axis=1, keepdims=True)).ravel() for logs in (found, true)]
    assert np.corrcoef(*departures)[0, 1] > 0.3


def test_warns_where_no_gene_is_silent(db):
    true = np.repeat(WIDE, 4)
    load(db, *simulate(true, 0.5)[0][:2])
    with pytest.warns(RnaduckWarning, match="cannot fix the scale.*one factor"):
        assert np.corrcoef(estimates(db), true)[0, 1] > 0.98


def test_no_second_source(db):
    load(db, *simulate(np.zeros(12), 2)[0][:2])
    with pytest.warns(RnaduckWarning, match="no more than replicates"):
        assert estimates(db).max() < 0.001


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pair", [("A549", "H838"), ("H2228", "A549")])
def test_other_cell_lines_with_one_reference(db, data, pair):
    true = mix_reads(db, *lines(data, "mixology_pilot", *pair), 0, LOW)
    np.testing.assert_allclose(estimates(db, ", 'other', 'demix'"), true, atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'normal'", "No sample has condition 'normal'"),
        ("'pure', 'pure'", "both 'pure'"),
        ("'pure', 'mixed'", "nothing to deconvolve"),
        ("'pure', method := 'nnls'", "needs both sources"),
        ("'pure', 'mixed', profiles := true", "no profiles"),
        ("'pure', method := 'cibersort'", "no method"),
        ("'pure', min_cpm := 500000", "at least 20"),
    ],
)
def test_mistakes(db, arguments, message):
    load(db, *simulate(np.array(WIDE), 1, genes=50)[0][:2])
    with pytest.raises(duckdb.Error, match=message):
        db.sql(f"FROM deconvolve({arguments})").fetchall()
