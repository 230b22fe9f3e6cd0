"""The TIN correction, RUV, and the evaluations that compare normalisations."""

import duckdb
import numpy as np
import pytest
from scipy import stats

from tests.statistics.inputs import FROM_R, columns

RUV = {
    "named": "'ruvg', k := 2, controls := 'spikes'",
    "empirical": "'ruvg', k := 2, design := '~ factor(batch) + condition'",
    "residual": "'ruvr', k := 2, design := '~ factor(batch) + condition'",
}
GIVEN = f"""
    WITH from_r AS (FROM '{FROM_R}/comparators.tsv.gz'),
    spikes AS (SELECT gene_id FROM counts WHERE gene_id <= 'g040')
"""


def test_tin_correction_equals_r(simulated):
    rows = columns(simulated, f"{GIVEN} FROM normalized('tin', tin := 'from_r') NATURAL FULL JOIN from_r")
    assert rows["value"] == pytest.approx(rows["by_tin"])


def test_a_genes_tin_is_the_median_of_its_measured_transcripts(simulated):
    isoforms = "SELECT sample_id, gene_id, unnest([tin / 2, tin, least(2 * tin, 100), 0, 0, NULL]) AS tin FROM from_r"
    query = f"{GIVEN}, isoforms AS ({isoforms}) FROM normalized('tin', tin := 'isoforms') NATURAL JOIN from_r"
    rows = columns(simulated, query)
    assert rows["value"] == pytest.approx(rows["by_tin"])


@pytest.mark.parametrize("kind", RUV)
def test_ruv_equals_r(simulated, kind):
    ours = columns(simulated, f"{GIVEN} FROM ruv_factors({RUV[kind]}) ORDER BY sample_id")
    theirs = columns(simulated, f"FROM '{FROM_R}/ruv_factors.tsv.gz' WHERE kind = '{kind}' ORDER BY sample_id")
    assert list(ours) == ["sample_id", "w1", "w2"]
    for mine, other in ((ours["w1"], theirs["w.1"]), (ours["w2"], theirs["w.2"])):
        np.testing.assert_allclose(np.sign(np.dot(mine, other)) * np.array(mine), other, atol=1e-4)
    rows = columns(simulated, f"{GIVEN} FROM normalized({RUV[kind]}) NATURAL FULL JOIN from_r")
    np.testing.assert_allclose(rows["value"], rows[kind], atol=1, rtol=1e-4)
    assert np.mean(np.equal(rows["value"], rows[kind])) > 0.99


@pytest.mark.parametrize("method", ["ruvg", "ruvr"])
def test_factors_as_covariates_recover_what_a_hidden_batch_hides(connection, method):
    rng = np.random.default_rng(5)
    genes, treated, batch = 600, np.arange(10) % 2, rng.normal(size=10)
    effects = np.outer(np.arange(genes) < 60, treated) * 0.5 + np.outer(rng.normal(0, 0.6, genes), batch)
    counts = rng.negative_binomial(50, 50 / (50 + rng.lognormal(5, 1, (genes, 1)) * np.exp(effects)))
    connection.execute(
        """CREATE TABLE samples AS SELECT range AS sample_id, ['a', 'b'][range % 2 + 1] AS condition FROM range(10);
        CREATE TABLE counts AS
        SELECT (n - 1) % 10 AS sample_id, (n - 1) // 10 AS gene_id, count FROM unnest(?) WITH ORDINALITY t(count, n)""",
        [counts.ravel().tolist()],
    )
    sheet = f"WITH adjusted AS (FROM samples JOIN ruv_factors('{method}') USING (sample_id))"
    score = "SELECT auc(list(pvalue), list(gene_id::INT < 60)) FROM de('b', 'a', sheet := 'adjusted', design := '{}')"
    [(plain,)], [(adjusted,)] = (
        connection.sql(f"{sheet} {score.format(design)}").fetchall() for design in ("~ condition", "~ w1 + condition")
    )
    assert 1 - adjusted < 0.75 * (1 - plain)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ruv_factors('pca')", "There is no method 'pca'"),
        ("ruv_factors(k := 0)", "whole number of at least 1"),
        ("ruv_factors(k := 1.5)", "whole number of at least 1"),
        ("ruv_factors(k := 12)", "asks for 12 factors"),
        ("ruv_factors('ruvg', design := '~ 1')", "Name the genes with controls"),
        ("normalized('ruvg', controls := 'nothing')", "No gene of controls := has counts"),
        ("normalized('tin')", "TIN needs a study with reads"),
        ("normalized('tmm', k := 2)", "k := goes with the methods 'ruvg' and 'ruvr'"),
        ("normalized('tmm', tin := 'from_r')", "tin := goes with the method 'tin'"),
        ("normalized('tin', tin := 'nothing')", "'s01' has a TIN for 0 genes"),
        ("normalized('tin', tin := 'doubled')", "not a number from 0 to 100"),
    ],
)
def test_refusals(simulated, call, message):
    others = "nothing AS (FROM from_r LIMIT 0), doubled AS (SELECT * REPLACE (2 * tin AS tin) FROM from_r)"
    with pytest.raises(duckdb.Error, match=message):
        simulated.sql(f"{GIVEN}, {others} FROM {call}").fetchall()


@pytest.mark.parametrize("seed", range(3))
def test_roc_auc_and_ecdf_follow_their_definitions(connection, seed):
    rng = np.random.default_rng(seed)
    changed = rng.random(200) < 0.3
    p = np.where(rng.random(200) < 0.1, np.inf, (rng.random(200) ** (1 + 2 * changed)).round(seed + 1))
    connection.execute(
        "CREATE TABLE tests AS SELECT nullif(unnest(?), 'inf') AS pvalue, unnest(?) AS changed",
        [p.tolist(), changed.tolist()],
    )
    ecdf = columns(connection, "FROM pvalue_ecdf('tests')")
    expected = stats.ecdf(p[p < np.inf]).cdf
    assert (ecdf["pvalue"], ecdf["share"]) == (list(expected.quantiles), pytest.approx(expected.probabilities))

    connection.execute("INSERT INTO tests VALUES (0.005, NULL)")
    area = stats.mannwhitneyu(np.minimum(p[~changed], 2), np.minimum(p[changed], 2)).statistic
    area /= changed.sum() * (~changed).sum()
    assert connection.sql("SELECT auc(list(pvalue), list(changed)) FROM tests").fetchall()[0] == pytest.approx((area,))
    curve = columns(connection, "FROM roc('tests')")
    assert np.trapezoid([0, *curve["true_positive_rate"]], [0, *curve["false_positive_rate"]]) == pytest.approx(area)
    assert curve["false_discovery_rate"] == pytest.approx([np.mean(~changed[p <= cut]) for cut in np.unique(p)])


def test_auc_needs_both_kinds_and_lists_in_step(connection):
    assert (
        connection.sql("SELECT auc([0.1, 0.2], [true, true]), auc([], []), auc(NULL, NULL)").fetchall()[0]
        == (None,) * 3
    )
    with pytest.raises(duckdb.Error, match="must have one length"):
        connection.sql("SELECT auc([0.1, 0.2], [true])").fetchall()


def test_cv_against_mean(simulated):
    rows = columns(
        simulated, "SELECT list(count) AS v FROM counts GROUP BY gene_id HAVING sum(count) ORDER BY sum(count), gene_id"
    )
    means, cvs = np.mean(rows["v"], axis=1), stats.variation(rows["v"], axis=1, ddof=1)
    scaled = np.log(means / means[0]) / np.log(means[-1] / means[0])
    ours = columns(simulated, "FROM cv_against_mean('counts', measure := 'count')")
    assert (ours["cv"], ours["scaled_mean"]) == (pytest.approx(cvs), pytest.approx(scaled))
    assert ours["trend"] == pytest.approx([cvs[np.abs(scaled - x) <= 0.05].mean() for x in scaled])


@pytest.mark.parametrize(
    "query",
    [
        "FROM roc('given')",
        "FROM pvalue_ecdf('given')",
        "FROM cv_against_mean('given', 'pvalue')",
        "SELECT auc(list(pvalue), list(changed)) FROM given",
    ],
)
def test_the_evaluations_take_nan_as_missing(connection, query):
    rows = "(1, 0.01, true), (1, 0.2, false), (2, 0.3, true), (2, 0.5, false), (2, ?::DOUBLE, true), (3, NULL, false)"
    query = f"WITH given (gene_id, pvalue, changed) AS (VALUES {rows}) {query}"
    with_nan, with_null = (connection.execute(query, [missing]).fetchall() for missing in ("NaN", None))
    assert with_nan == with_null


def test_controls_are_not_a_list(simulated):
    with pytest.raises(duckdb.Error, match="name of a table, view or CTE"):
        simulated.execute("FROM ruv_factors('ruvg', controls := ['a', 'b'])")
