import duckdb
import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from tests.statistics.inputs import columns

pytestmark = pytest.mark.filterwarnings("ignore:Fisher's test ignores", "ignore:Only .* genes")


def fisher(connection, counts, conditions, arguments=""):
    genes, samples = np.indices(np.shape(counts)).reshape(2, -1)
    connection.register("counts", pa.table({"sample_id": samples, "gene_id": genes, "count": np.ravel(counts)}))
    connection.register("samples", pa.table({"sample_id": range(len(conditions)), "condition": list(conditions)}))
    return columns(connection, f"FROM de('t', 'r', method := 'fisher'{arguments}) ORDER BY gene_id::INTEGER")


def test_a_worked_example_without_replicates(connection):
    with pytest.warns(match="ignores biological variation"):
        found = fisher(connection, [[2, 1], [0, 2], [0, 1]], "tr")
    assert found["pvalue"] == pytest.approx([0.4, 7 / 15, 1])
    assert found["padj"] == pytest.approx([0.7, 0.7, 1])
    assert np.sign(found["log2fc"]).tolist() == np.sign(found["stat"]).tolist() == [1, -1, -1]


@pytest.mark.parametrize(("depth", "mirrored"), [(1, False), (3, True), (40, False), (3000, False), (3000, True)])
def test_pvalues_equal_scipy(connection, depth, mirrored):
    random = np.random.default_rng(depth)
    counts = random.poisson(depth * random.gamma(1, size=(30, 1)) * random.gamma(9, 1 / 9, (30, 2)) * [1, 3])
    if mirrored:  # equal libraries make tables equally likely
        counts = np.vstack([counts, counts[:, ::-1]])
    expected = [stats.fisher_exact([row, counts.sum(axis=0) - row]).pvalue if row.any() else np.nan for row in counts]
    found = np.array(fisher(connection, counts, "tr")["pvalue"], float)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-290)


def test_replicates_are_rounded_and_added_and_other_groups_left_out(connection):
    pooled = fisher(connection, [[30, 9], [5, 20], [50, 70]], "tr")
    apart = fisher(connection, [[10.2, 20.4, 9, 7], [2, 3, 20, 1], [25, 25, 70, 0], [0, 0, 0, 5]], "ttro")
    assert apart["pvalue"][:3] == pooled["pvalue"]
    assert (apart["pvalue"][3], apart["note"][3]) == (None, "no counts in the target or the reference")


def test_a_batch_is_refused(simulated):
    with pytest.raises(duckdb.Error, match="cannot fit the design"):
        simulated.sql("FROM de('treated', 'control', design := '~ donor + condition', method := 'fisher')").fetchall()
