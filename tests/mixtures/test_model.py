import duckdb
import numpy as np
import pytest

from rnaduck import RnaduckWarning
from rnaduck.udfs.mixture.model import fit_titration


def test_limmas_values():
    values = np.array([[5.1, 4.7, 4.3, 3.4, 2.0], [-1, -0.2, 0.4, 0.6, 1.1]])
    fit = fit_titration(values, np.array([1, 0.75, 0.5, 0.25, 0]), -5)
    expected = [[3.5252816, 0.0093289], [3.0923652, -2.0295646], [0.0761352, 0.0907025], [0, 0]]
    np.testing.assert_allclose(fit, expected, atol=1e-7)


def test_seqc_equals_limma(real_study, data):
    reference = f"read_csv('{data}/counts/seqc/ref/fitmixture.tsv.gz', types := {{gene_id: 'VARCHAR'}})"
    [(genes, shared, difference)] = (
        real_study("seqc")
        .sql(f"""
            SELECT count(*), count(own.m - r.M),
                max(greatest(abs(own.a - r.A), abs(own.m - r.M), abs(own.stdev - r.stdev)))
            FROM fit_mixture() AS own FULL JOIN {reference} AS r USING (gene_id)""")
        .fetchall()
    )
    assert genes == shared == 17_971
    assert difference < 1e-6


@pytest.mark.parametrize("shares", [[0.25, 0.5, 0.75], [0, 0.25], [0.5, 0.75, 1]])
def test_extrapolation_is_the_best_fit_within_bounds(shares):
    random, p = np.random.default_rng(3), np.repeat(shares, 3)

    def curve(m):
        return np.log2(p * 2 ** (m[..., None] / 2) + (1 - p) * 2 ** (-m[..., None] / 2))

    values = 6 + curve(random.normal(0, 3, 300)) + random.normal(0, 0.15, (300, p.size))
    fit = fit_titration(values, p, -5)
    assert 0 < fit.bounded.sum() < 100
    assert np.abs(fit.m).max() < 20
    free = fit.bounded == 0
    searched = (values[:, None] - curve(np.linspace(-25, 25, 5001))).var(axis=2).min(axis=1)
    found = (values - curve(fit.m)).var(axis=1)
    assert (found[free] <= searched[free] + 1e-9).all()
    assert (found[~free] > searched[~free]).all()
    np.testing.assert_allclose(fit.stdev, np.sqrt(found * p.size / (p.size - 2)))


def test_kits_share_genes_and_warn_of_depth(titration):
    with pytest.warns(RnaduckWarning, match="differ in depth"):
        titration.sql("CREATE OR REPLACE TEMP TABLE kits AS FROM fit_mixture(per := 'kit', sheet := 'good')")
    assert titration.sql("FROM kits").columns == ["kit", "gene_id", "a", "m", "stdev", "bounded"]
    (polya, total) = titration.sql("""
        SELECT list(gene_id ORDER BY gene_id), corr(kits.m, truth.m) FROM kits JOIN truth USING (gene_id) GROUP BY kit
    """).fetchall()
    assert polya[0] == total[0]
    assert min(polya[1], total[1]) > 0.97


@pytest.mark.filterwarnings("error")
def test_equal_depths_do_not_warn(titration):
    assert (
        titration.sql("SELECT DISTINCT replicate FROM fit_mixture(per := 'replicate', sheet := 'polya')").shape[0] == 3
    )


def test_genes_are_those_of_expressed_genes(titration):
    arguments = "min_cpm := 200, min_samples := 5, sheet := 'polya'"
    fitted = titration.sql(f"SELECT gene_id FROM fit_mixture({arguments}) ORDER BY ALL").fetchall()
    assert fitted == titration.sql(f"FROM expressed_genes({arguments})").fetchall()
    assert 100 < len(fitted) < 900


def test_leaving_out_equals_a_smaller_sheet(titration):
    [(difference, bounded)] = titration.sql("""
        WITH mixed AS (FROM polya WHERE proportion NOT IN (0, 1)),
        kept AS (FROM counts SEMI JOIN fit_mixture(sheet := 'polya') USING (gene_id))
        SELECT max(abs(one.m - other.m)), count(*) FILTER (one.bounded)
        FROM fit_mixture(leave_out := 'p100:p000', sheet := 'polya') AS one
        JOIN fit_mixture(min_cpm := 0, min_samples := 0, source := 'kept', sheet := 'mixed') AS other USING (gene_id)
    """).fetchall()
    assert difference < 1e-6
    assert bounded > 0


@pytest.mark.filterwarnings("ignore:The levels of kit")
def test_degradation_adds_most_noise_to_polya(titration):
    def noise(sheet):
        return dict(
            titration.sql(f"""
                WITH chosen AS ({sheet})
                SELECT kit, median(log2(stdev * stdev)) FROM fit_mixture(per := 'kit', sheet := 'chosen') GROUP BY kit
            """).fetchall()
        )

    good, degraded = noise("FROM good"), noise("FROM samples WHERE replicate != 'R2'")
    assert degraded["polya"] - good["polya"] > degraded["total"] - good["total"] > 0


def test_predicted_log2fc(db):
    rows = db.sql("SELECT predicted_log2fc(3, 1, 0), predicted_log2fc(-60, 0.75, 0), predicted_log2fc(1, 0.5, 0.25)")
    assert rows.fetchall()[0] == pytest.approx((3, -2, np.log2(1.5 / 1.25)))
    with pytest.raises(duckdb.Error, match="from 0 to 1"):
        db.sql("SELECT predicted_log2fc(1, 75, 25)").fetchall()


@pytest.mark.parametrize(
    ("sheet", "arguments", "message"),
    [
        ("SELECT * REPLACE (100 * proportion AS proportion) FROM polya", "", "0.75 for 75%"),
        ("SELECT * REPLACE (nullif(proportion, 0) AS proportion) FROM polya", "", "is missing"),
        ("FROM polya", ", proportion := 'condition'", "must be a number"),
        ("FROM polya WHERE proportion = 1", "", "fewer than two different proportions"),
        ("FROM polya WHERE proportion >= 0.5", ", leave_out := 'p100:p075'", "outside 'p100:p075'"),
        ("FROM polya", ", leave_out := 'p100'", "TARGET:REFERENCE"),
        ("FROM polya", ", per := 'batch'", "no column 'batch'"),
        ("SELECT *, NULL AS lot FROM polya", ", per := 'lot'", "lot is missing"),
        ("FROM polya", ", min_cpm := 1e6", "Only 0 genes"),
        ("FROM polya", ", min_cpm := -1", "at least 0"),
    ],
)
def test_mistakes(titration, sheet, arguments, message):
    with pytest.raises(duckdb.Error, match=message):
        titration.sql(f"WITH chosen AS ({sheet}) FROM fit_mixture(sheet := 'chosen'{arguments})").fetchall()
