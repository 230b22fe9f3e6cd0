import itertools

import duckdb
import numpy as np
import pytest

from rnaduck.udfs.multiple_testing import p_adjust
from tests.statistics.inputs import FROM_R, columns

STORED = f"'{FROM_R}/limma/adjusted.tsv.gz'"


def value(connection, expression, *parameters):
    return connection.execute(f"SELECT {expression}", parameters).fetchone()[0]


@pytest.mark.parametrize("method", ["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr"])
def test_adjustments_equal_r(simulated, method):
    stored = columns(simulated, f"FROM {STORED}")
    ours = value(simulated, "p_adjust(?, ?)", [None, *stored["p"]], method)
    assert ours[0] is None
    assert ours[1:] == pytest.approx(stored[method], rel=1e-8)


def test_hommel_is_the_closed_simes_test():
    random = np.random.default_rng(1)
    for size, digits in itertools.product(range(1, 9), (1, 1, 2, 2, 9, 9)):
        p = np.round(random.random(size) ** 3, digits)
        worst = np.zeros(size)
        for chosen in map(np.array, itertools.product([True, False], repeat=size)):
            ordered = np.sort(p[chosen])
            simes = min((ordered.size * q / rank for rank, q in enumerate(ordered, 1)), default=0)
            worst[chosen] = np.maximum(worst[chosen], simes)
        assert p_adjust(p, "hommel") == pytest.approx(worst)


def test_qvalues_equal_r(simulated):
    stored = columns(simulated, f"FROM {STORED}")
    for method in ("smoother", "bootstrap"):
        assert value(simulated, "null_share(?, ?)", stored["p"], method) == pytest.approx(stored[method][0], rel=1e-4)
    assert value(simulated, "qvalues(?)", stored["p"]) == pytest.approx(stored["qvalue"], rel=1e-4)
    assert value(simulated, "local_fdr(?)", stored["p"]) == pytest.approx(stored["lfdr"], abs=1e-3)
    assert value(simulated, "qvalues(?, pi0 := 0.5)", stored["p"]) == pytest.approx(np.array(stored["BH"]) / 2)


@pytest.mark.parametrize("name", ["airway", "pasilla", "yeast96"])
def test_qvalues_of_real_studies(simulated, data, name):
    folder = data / "counts" / name / "ref"
    tests = f"WITH tests AS (FROM '{folder}/voom.tsv.gz' JOIN '{folder}/qvalue.tsv.gz' USING (gene_id))"
    for method, column, tolerance in (("qvalue", "qvalue", 1e-4), ("local_fdr", "lfdr", 1e-3)):
        rows = columns(simulated, f"{tests} FROM adjust_pvalues('tests', '{method}', pvalues := 'P.Value')")
        np.testing.assert_allclose(rows["adjusted"], rows[column], atol=tolerance)


def test_a_column_is_adjusted_within_families(simulated):
    simulated.execute("""
        CREATE TABLE tests AS
        FROM (VALUES ('a', 1, 0.01), ('b', 1, NULL), ('c', 1, 0.04), ('d', NULL, 0.03)) t(id, part, pvalue)
    """)
    query = "SELECT id, adjusted FROM adjust_pvalues('tests', 'bonferroni'{})"
    assert dict(simulated.sql(query.format("")).fetchall()) == pytest.approx(
        {"a": 0.03, "b": None, "c": 0.12, "d": 0.09}
    )
    apart = dict(simulated.sql(query.format(", per := 'part'")).fetchall())
    assert apart == pytest.approx({"a": 0.02, "b": None, "c": 0.08, "d": 0.03})


def test_the_padj_of_de_is_the_default_adjustment(simulated):
    tests = "WITH tests AS (FROM de('treated', 'control', method := 'voom'))"
    rows = columns(simulated, f"{tests} FROM adjust_pvalues('tests')")
    assert rows["adjusted"] == rows["padj"]


@pytest.mark.parametrize("function", ["p_adjust", "qvalues", "local_fdr"])
def test_lists_without_tests(simulated, function):
    assert value(simulated, f"[{function}(NULL), {function}([]), {function}([NULL])]") == [None, [], [None]]


def test_only_small_pvalues_fall_back_on_benjamini_hochberg(simulated):
    with pytest.warns(match="share of true nulls"):
        assert value(simulated, "qvalues([0.01, 0.04])") == pytest.approx([0.02, 0.04])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("p_adjust([0.1, 1.5])", "between 0 and 1, but one is 1.5"),
        ("local_fdr([-1])", "between 0 and 1"),
        ("p_adjust([0.1], 'sidak')", "no method 'sidak'.*'holm'"),
        ("qvalues([0.1], pi0 := 0)", "above 0"),
    ],
)
def test_refusals(connection, expression, message):
    with pytest.raises(duckdb.Error, match=message):
        value(connection, expression)
