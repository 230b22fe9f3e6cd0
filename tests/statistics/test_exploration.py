"""`normalized`, `mds`, `pca` and `expressed_genes`."""

import duckdb
import numpy as np
import pytest

import rnaduck
from tests.statistics.inputs import FROM_R, columns, load_matrix

STORED = FROM_R / "limma"


def assert_same_map(ours, theirs):
    for axis in "xy":
        sign = np.sign(np.dot(ours[axis], theirs[axis]))
        np.testing.assert_allclose(sign * np.array(ours[axis]), theirs[axis], atol=1e-7)
        np.testing.assert_allclose(ours[f"{axis}_share"], theirs[f"{axis}_share"], atol=1e-7)


@pytest.mark.parametrize("method", ["tmm", "rle", "upper_quartile", "total", "deseq2"])
def test_normalized_divides_by_the_size_factors(simulated, method):
    joined = f"normalized('{method}') NATURAL JOIN counts NATURAL JOIN norm_factors('{method}')"
    rows = columns(simulated, f"SELECT value, count / size_factor AS expected FROM {joined}")
    assert len(rows["value"]) == 120 * 12
    assert rows["value"] == pytest.approx(rows["expected"])


@pytest.mark.parametrize(("arguments", "column"), [("'quantile'", "quantile"), ("log_cpm := true", "log_cpm")])
def test_normalized_equals_r(simulated, arguments, column):
    simulated.execute("DELETE FROM counts WHERE gene_id > 'g020'; DELETE FROM samples WHERE sample_id > 's04'")
    rows = columns(simulated, f"FROM normalized({arguments}) NATURAL FULL JOIN '{STORED}/normalized.tsv.gz'")
    assert rows["value"] == pytest.approx(rows[column])


def test_normalized_takes_offsets_out(simulated):
    simulated.execute("CREATE TABLE own AS SELECT sample_id, gene_id, ln(count + 1) AS log_offset FROM counts")
    simulated.execute("UPDATE counts SET count = count + 1")
    spreads = "SELECT stddev(value) AS spread FROM normalized('total', offsets := 'own') GROUP BY gene_id"
    assert max(columns(simulated, spreads)["spread"]) < 1e-9


@pytest.mark.parametrize("genes", ["pairwise", "common"])
def test_mds_equals_r(simulated, genes):
    ours = columns(simulated, f"FROM mds(top := 30, genes := '{genes}')")
    assert_same_map(ours, columns(simulated, f"FROM '{STORED}/mds.tsv.gz' WHERE genes = '{genes}'"))


def test_mds_needs_no_condition(simulated):
    assert len(simulated.sql("WITH ids AS (SELECT sample_id FROM samples) FROM mds(sheet := 'ids')").fetchall()) == 12


def test_pca_is_the_svd_of_the_most_variable_stabilised_genes(simulated):
    rows = "SELECT list(value ORDER BY sample_id) AS v FROM normalized('vst') GROUP BY gene_id ORDER BY variance(value)"
    values = np.array(columns(simulated, rows)["v"][-40:])
    _, lengths, axes = np.linalg.svd(values - values.mean(axis=1, keepdims=True))
    shares = lengths**2 / (lengths**2).sum()
    expected = {"x": axes[0] * lengths[0], "y": axes[2] * lengths[2], "x_share": shares[0], "y_share": shares[2]}
    assert_same_map(columns(simulated, "FROM pca(top := 40, dimensions := [1, 3])"), expected)


@pytest.mark.parametrize("name", ["airway", "mixology_pilot", "mixology_pure", "pasilla", "seqc", "yeast96"])
def test_real_studies(connection, data, name):
    folder = data / "counts" / name
    matrix = f"read_csv('{folder}/counts.tsv.gz', types := {{gene_id: 'VARCHAR'}})"
    load_matrix(connection, f"FROM {matrix}", folder / "samples.tsv")
    scalars = dict(connection.sql(f"FROM '{folder}/ref/scalars.tsv.gz'").fetchall())
    theirs = columns(connection, f"FROM '{folder}/ref/per_sample.tsv.gz' ORDER BY sample_id")
    for genes in ("pairwise", "common"):
        expected = {}
        for number, axis in enumerate("xy", 1):
            expected[axis] = theirs[f"mds_{genes}_{number}"]
            expected[f"{axis}_share"] = float(scalars[f"mds_{genes}_var_explained_{number}"])
        assert_same_map(columns(connection, f"FROM mds(genes := '{genes}')"), expected)

    passing = f"SELECT gene_id::VARCHAR FROM '{folder}/ref/filter.tsv.gz' WHERE keep_by_group = 1"
    connection.execute(f"DELETE FROM counts WHERE gene_id NOT IN ({passing})")
    stored = f"UNPIVOT '{folder}/ref/logcpm_quantile.tsv.gz' ON * EXCLUDE gene_id INTO NAME sample_id VALUE expected"
    stored = f"SELECT * REPLACE (gene_id::VARCHAR AS gene_id) FROM ({stored})"
    rows = columns(connection, f"FROM normalized('quantile', log_cpm := true) NATURAL RIGHT JOIN ({stored})")
    np.testing.assert_allclose(rows["value"], rows["expected"], atol=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("normalized('tpm')", "no method 'tpm'.*'quantile'"),
        ("normalized('vst', log_cpm := true)", "log scale of its own"),
        ("mds(top := 0)", "at least 1"),
        ("mds(genes := 'all')", "'pairwise' or 'common'"),
        ("mds(variable := 'tissue')", "tissue"),
        ("pca(dimensions := [1, 12])", "from 1 to 11"),
        ("pca(sheet := 'two')", "at least 3 samples"),
        ("sample_weights(sheet := 'two')", "no replicates"),
    ],
)
def test_refusals(simulated, call, message):
    with pytest.raises(duckdb.Error, match=message):
        simulated.sql(f"WITH two AS (FROM samples WHERE sample_id < 's03') FROM {call}").fetchall()


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    """Every sample has a million fragments, so counts are counts per million."""
    folder = tmp_path_factory.mktemp("expressed")
    rows = ["gene_id,a,b,c,d", "edge,1,1,1,1", "two,2,2,0,0", "three,0,2,2,2", "rest,999997,999995,999997,999997"]
    (folder / "counts.csv").write_text("\n".join(rows))
    with rnaduck.connect(folder / "my.duckdb") as db:
        db.load(counts=folder / "counts.csv")
    return folder / "my.duckdb"


@pytest.fixture
def stock(study_file):
    """A connection without the Python functions. Changes are undone."""
    with duckdb.connect(study_file) as connection:
        connection.begin()
        yield connection


def expressed(connection, arguments="", prefix=""):
    return columns(connection, f"{prefix} FROM expressed_genes({arguments})")["gene_id"]


def test_expressed_genes(stock):
    assert expressed(stock) == ["rest", "three"]
    assert expressed(stock, "min_samples := 2") == ["rest", "three", "two"]
    assert expressed(stock, "min_cpm := 0.5, min_samples := 4") == ["edge", "rest"]
    assert expressed(stock, "sheet := 's'", "WITH s AS (FROM samples WHERE sample_id < 'c')") == ["rest", "two"]
    assert expressed(stock, "source := 's'", "WITH s AS (FROM counts WHERE gene_id != 'rest')") == ["edge", "three"]
    stock.execute("INSERT INTO _rna.excluded_samples VALUES ('d')")
    assert expressed(stock) == ["rest"]


def test_expressed_genes_never_guesses_the_study(stock):
    stock.execute(
        "ATTACH ':memory:' AS other; CREATE SCHEMA other._rna; CREATE TABLE other._rna.format (version INTEGER)"
    )
    with pytest.raises(duckdb.Error, match="Several studies"):
        expressed(stock)


def test_expressed_genes_of_no_such_study(stock):
    with pytest.raises(duckdb.Error, match="No study is attached"):
        expressed(stock, "study := 'absent'")


def test_expressed_genes_of_an_attached_study(study_file):
    with duckdb.connect() as connection:
        connection.execute(f"""ATTACH '{study_file}' AS "a study" (READ_ONLY); CREATE TABLE counts AS SELECT 1""")
        call = """FROM "a study".expressed_genes(study := 'a study', source := 'counts')"""
        assert connection.sql(call).fetchall() == [("rest",), ("three",)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("FROM counts UNION ALL FROM counts WHERE gene_id = 'two'", "duplicate rows for gene 'two'"),
        ("FROM counts WHERE sample_id != 'b'", "'b' of the sheet is missing"),
        ("SELECT * REPLACE (-count AS count) FROM counts", "not negative"),
    ],
)
def test_expressed_genes_refuses_a_broken_source(stock, source, message):
    with pytest.raises(duckdb.Error, match=message):
        expressed(stock, "source := 'broken'", f"WITH broken AS ({source})")


@pytest.mark.parametrize("name", ["airway", "pasilla", "yeast96"])
def test_expressed_genes_of_real_studies(connection, data, name):
    folder = data / "counts" / name
    long = f"UNPIVOT '{folder}/counts.tsv.gz' ON * EXCLUDE gene_id INTO NAME sample_id VALUE count"
    connection.execute(f"CREATE TABLE long AS {long}; CREATE TABLE sheet AS FROM '{folder}/samples.tsv'")
    passing = columns(connection, f"FROM '{folder}/ref/filter.tsv.gz' WHERE keep_cpm1_in_3 = 1 ORDER BY gene_id")
    assert expressed(connection, "source := 'long', sheet := 'sheet'") == passing["gene_id"]
