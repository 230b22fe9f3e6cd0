"""`degnorm`, `nmf_oa` and `restored_coverage`, against R, a slow twin and simulations."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rnaduck
from rnaduck.simulator import simulate, simulate_coverage
from rnaduck.udfs import bridge
from rnaduck.udfs.degradation import runs
from tests.statistics import degnorm_twin as twin

METHODS = ("nmf", "decay")


def frame(connection, query):
    return connection.execute(query).df()


def fit(connection, method="nmf", arguments="", before=""):
    return frame(connection, f"{before} FROM degnorm(method := '{method}'{arguments}) ORDER BY gene_id, sample_id")


def store(connection, setting, **options):
    for name, table in simulate_coverage(setting, **options)._asdict().items():
        connection.register("incoming", table)
        connection.execute(f"CREATE TABLE {name} AS FROM incoming")
    return connection


def store_curves(connection, curves):
    """Each curve is samples by bases, of reads with 50 bases. Every base is a run of its own."""
    rows = [
        (f"s{sample}", f"g{gene:02}", base + 1, base + 1, depth)
        for gene, depths in enumerate(curves)
        for (sample, base), depth in np.ndenumerate(depths)
    ]
    connection.register("coverage", pd.DataFrame(rows, columns=["sample_id", "gene_id", "start", "stop", "depth"]))
    connection.execute(
        "CREATE TABLE counts AS SELECT sample_id, gene_id, sum(depth) / 50 AS count FROM coverage GROUP BY ALL;"
        "CREATE TABLE samples AS SELECT DISTINCT sample_id FROM counts"
    )


def curve(random, rates):
    return np.array([np.convolve(starts, np.ones(50)) for starts in random.poisson(rates)])


@pytest.fixture
def small(connection):
    return store(connection, "II", genes=12, reads_per_gene=300, seed=7)


def test_real_coverage_gives_what_r_gives(connection, data):
    folder = data / "reads/degnorm_coverage"
    for name, file in (("coverage", "coverage"), ("counts", "counts"), ("r", "degnorm")):
        connection.execute(f"CREATE TABLE {name} AS FROM '{folder}/{file}.tsv.gz'")
    connection.execute("CREATE TABLE samples AS SELECT DISTINCT sample_id FROM counts")
    everything, theirs = fit(connection), frame(connection, "FROM r ORDER BY gene_id, sample_id")
    ours = everything.dropna().reset_index()
    assert len(everything) == 339 * 3 and ours.gene_id.nunique() == 132
    assert ours[["sample_id", "gene_id"]].equals(theirs[["sample_id", "gene_id"]])
    assert np.abs(ours.di - theirs.di).max() < 1e-3
    np.testing.assert_allclose(ours.adjusted_count, theirs.adjusted_count, rtol=1e-3, atol=1)
    statuses = {"baseline found": 95, "no baseline search": 36, "no baseline found": 1}
    assert (ours.status.value_counts() // 3).to_dict() == statuses


def test_the_twin_agrees_on_awkward_genes(connection):
    random, ramp = np.random.default_rng(5), np.linspace(0, 1, 400)
    rates = [
        np.full((4, 400), 9.0),
        6 * np.array([ramp**0, ramp**0, (2 * ramp).clip(max=1), (3 * ramp).clip(max=1)]),
        9 * np.array([ramp**0, ramp**0, ramp**3, (1 - ramp) ** 0.2]),
        np.full((4, 400), 0.04),
        np.array([[9], [9], [9], [0.01]]) * np.ones(400),
        np.full((4, 100), 2.0),
        np.array([[1], [1], [1], [0]]) * np.ones(300),
    ]
    curves = [curve(random, own) for own in rates]
    store_curves(connection, curves)
    losses, adjusted, statuses = twin.degnorm(curves, np.array([depths.sum(axis=1) / 50 for depths in curves]))
    ours = fit(connection)
    assert list(ours.status[::4]) == statuses and len(set(statuses)) == 4
    np.testing.assert_allclose(1 - np.exp(ours.log_offset), losses.ravel(), atol=1e-3)
    np.testing.assert_allclose(ours.adjusted_count, adjusted.ravel(), rtol=2e-3, atol=0.6)


@pytest.mark.parametrize(("samples", "bases"), [(1, 5), (2, 1), (3, 32), (9, 70)])
def test_nmf_oa_is_the_twins(connection, samples, bases):
    depths = np.random.default_rng(bases).gamma(5, 4, (samples, bases))
    [(ours,)] = connection.execute("SELECT nmf_oa(?)", [depths.tolist()]).fetchall()
    theirs = twin.over_approximation(depths)[0]
    np.testing.assert_allclose(np.outer(ours["abundance"], ours["envelope"]), theirs, rtol=2e-3)
    np.testing.assert_allclose(ours["di"], twin.index(depths, theirs), atol=1e-3)


def test_nmf_oa_of_nothing_and_of_bad_lists(connection):
    nothing = connection.execute("SELECT nmf_oa(NULL), nmf_oa([[1], NULL]), nmf_oa([[0, 0]]), nmf_oa([])").fetchall()
    zeros, empty = {"abundance": [0], "envelope": [0, 0], "di": [0]}, {"abundance": [], "envelope": [], "di": []}
    assert nothing == [(None, None, zeros, empty)]
    for lists, cause in (("[[1, 2], [1]]", "differ in length"), ("[[1, -2]]", "negative"), ("[[1, NULL]]", "NULL")):
        with pytest.raises(duckdb.Error, match=cause):
            connection.execute(f"SELECT nmf_oa({lists})").fetchall()


@pytest.mark.parametrize("method", METHODS)
def test_order_pages_and_runs_of_zeros_change_nothing(small, method, monkeypatch):
    usual = fit(small, method)
    monkeypatch.setattr(runs, "_RUNS_PER_PAGE", 3000)
    monkeypatch.setattr(runs, "_RUNS_PER_READ", 5000)
    shuffled = "WITH mixed AS (FROM coverage WHERE depth > 0 ORDER BY hash(start, gene_id, sample_id))"
    pd.testing.assert_frame_equal(fit(small, method, ", coverage := 'mixed'", shuffled), usual)


@pytest.mark.parametrize("method", METHODS)
def test_samples_outside_the_sheet_take_no_part(small, method):
    chosen = fit(small, method, ", sheet := 'part'", "WITH part AS (FROM samples WHERE sample_id NOT LIKE '%1')")
    for table in ("samples", "counts", "coverage"):
        small.execute(f"DELETE FROM {table} WHERE sample_id LIKE '%1'")
    pd.testing.assert_frame_equal(fit(small, method), chosen)


@pytest.mark.parametrize("method", METHODS)
def test_genes_that_cannot_be_fitted_are_not_corrected(small, method):
    small.execute("UPDATE counts SET count = 2 WHERE gene_id = 'gene000001'")
    small.execute("DELETE FROM coverage WHERE gene_id = 'gene000002'")
    ours = fit(small, method)
    assert list(ours.status[:16:8]) == ["too few counts", "too little coverage"]
    assert not ours.log_offset[:16].any() and ours.di[:8].isna().all() and np.isfinite(ours.log_offset).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("INSERT INTO coverage FROM coverage WHERE gene_id = 'gene000003'", "gene000003.* runs that overlap"),
        ("UPDATE coverage SET start = start - 1", "1 <= start <= stop"),
        ("UPDATE coverage SET stop = NULL WHERE start = 1", "cannot be used"),
        ("UPDATE coverage SET stop = 2e9 WHERE start = 1", "cannot be used"),
        ("UPDATE coverage SET depth = -1 WHERE gene_id = 'gene000004'", "gene000004.* not negative"),
        ("DELETE FROM coverage WHERE sample_id = 'treated_2'", "counts but no coverage: 'treated_2'"),
        ("DELETE FROM coverage", "counts but no coverage"),
        ("DELETE FROM samples WHERE sample_id != 'treated_2'", "at least two"),
        ("DELETE FROM samples", "no samples"),
        ("DELETE FROM counts", "no rows"),
        ("UPDATE counts SET gene_id = NULL WHERE gene_id = 'gene000004'", "no gene_id"),
    ],
)
def test_bad_input_is_refused_by_its_cause(small, change, cause):
    small.execute(change)
    with pytest.raises(duckdb.Error, match=cause):
        fit(small)
    assert not bridge._calls


def test_an_unknown_method_lists_the_others(small):
    with pytest.raises(duckdb.Error, match="'nmf', 'decay'"):
        fit(small, "tin")


def test_decay_leaves_intact_samples_alone(connection):
    store(connection, "I", genes=80, reads_per_gene=500, seed=11)
    assert fit(connection, "decay").di.quantile(0.95) < 0.02 < 0.1 < fit(connection).di.median()


def test_decay_spares_sparse_genes_when_a_few_others_are_degraded(connection):
    random, rates = np.random.default_rng(4), np.ones((4, 600))
    decaying = 2 * rates * np.exp(np.outer([0, 0, 1, 1], np.linspace(-1.5, 0, 600)))
    store_curves(connection, [curve(random, own) for own in [decaying] * 6 + [2 * rates] * 30 + [0.02 * rates] * 30])
    highest = fit(connection, "decay").groupby("gene_id").di.max()
    assert highest[:6].min() > 0.35 and highest[36:].median() < 0.05


def test_offsets_remove_the_false_calls_of_degraded_groups(connection):
    store(connection, "III", genes=200, seed=12, decay="linear")
    calls = """
        WITH losses AS (FROM degnorm(method := 'decay'))
        SELECT count_if(truth.log2fc = 0) / 8, count_if(truth.log2fc != 0) / 8
        FROM de('treated', 'control', offsets := {}) JOIN truth USING (gene_id) WHERE padj < 0.05
    """
    [(false_before, _)], [(false, true)] = (connection.execute(calls.format(x)).fetchall() for x in (False, "'losses'"))
    assert false_before > 40 and false <= 4 and true >= 16


def test_decay_does_not_take_a_skipped_exon_for_a_loss(connection):
    random, rates = np.random.default_rng(3), np.full((6, 1500), 3.0)
    skipping, decaying = rates.copy(), rates.copy()
    skipping[3:, 500:800] = 0.3
    decaying[3:] *= np.exp(np.linspace(-1, 0, 1500))
    store_curves(connection, [curve(random, own) for own in (skipping, *[decaying] * 4, *[rates] * 4)])
    ours, theirs = (fit(connection, method).di.to_numpy().reshape(-1, 6)[:, 3:] for method in ("decay", "nmf"))
    assert ours[0].max() < 0.02 and theirs[0].min() > 0.15
    np.testing.assert_allclose(ours[1:5], np.exp(-1), atol=0.06)


def test_restored_coverage_fills_in_what_was_lost(connection):
    shape = 100 + 50 * np.sin(np.arange(600) / 40)
    lost = np.minimum(1, np.arange(600) / 250)
    store_curves(connection, [np.array([shape, 2 * shape, 3 * shape * lost]), np.array([shape] * 3)])
    connection.execute("CREATE TABLE degradation AS FROM degnorm()")
    ours = frame(connection, "FROM restored_coverage('g00')")
    # The search for a baseline ends when a tenth of the area is missing.
    np.testing.assert_allclose(ours.restored, np.outer([1, 2, 3], shape).ravel(), rtol=0.1)
    true = np.log(shape @ lost / shape.sum())
    known = f"WITH known AS (SELECT sample_id, gene_id, if(sample_id = 's2', {true}, 0) AS log_offset FROM counts)"
    exact = frame(connection, f"{known} FROM restored_coverage('g00', degradation := 'known')")
    np.testing.assert_allclose(exact.restored, np.outer([1, 2, 3], shape).ravel())
    np.testing.assert_allclose(ours.depth[1200:], 3 * shape * lost)
    assert len(frame(connection, "FROM restored_coverage(['g00', 'g01'])")) == 3600
    with pytest.raises(duckdb.Error, match="no gene_id 'TP53'"):
        frame(connection, "FROM restored_coverage('TP53')")


def test_restored_coverage_adds_what_was_lost_and_no_noise(connection):
    curves = np.random.default_rng(0).poisson(4, (3, 600)).astype(float)
    store_curves(connection, [curves, 0 * curves])
    kept = "CASE sample_id WHEN 's0' THEN 1 WHEN 's1' THEN 0.5 ELSE 1.05 END"
    known = f"WITH known AS (SELECT sample_id, gene_id, ln({kept}) AS log_offset FROM counts)"
    restored = frame(connection, f"{known} FROM restored_coverage(['g00', 'g01'], degradation := 'known')").restored
    (intact, halved, gained), empty = restored.to_numpy().reshape(2, 3, 600)
    np.testing.assert_allclose([intact, gained], [curves[0], curves[2] / 1.05])
    assert halved.sum() == pytest.approx(2 * curves[1].sum()) and (halved >= curves[1]).all() and not empty.any()


def test_restored_coverage_has_the_positions_that_no_run_names(small):
    small.execute("CREATE TABLE degradation AS FROM degnorm(method := 'decay')")
    small.execute("UPDATE coverage SET depth = if(start < 300, 0, depth + 1)")
    sparse = "WITH sparse AS (FROM coverage WHERE depth > 0) FROM restored_coverage('gene000002', coverage := 'sparse')"
    pd.testing.assert_frame_equal(frame(small, sparse), frame(small, "FROM restored_coverage('gene000002')"))


@pytest.mark.parametrize(
    ("change", "gene", "cause"),
    [
        ("INSERT INTO degradation FROM degnorm()", "'gene000002'", "several rows for 'gene000002'"),
        ("INSERT INTO coverage FROM coverage", "'gene000002'", "'gene000002' .* runs that overlap"),
        ("DROP TABLE degradation", "'gene000002'", "no table degradation in 'memory'. `rnaduck run`"),
        ("SELECT 1", "NULL", "no gene_id 'NULL'"),
    ],
)
def test_restored_coverage_refuses_bad_input(small, change, gene, cause):
    small.execute(f"CREATE TABLE degradation AS FROM degnorm(method := 'decay'); {change}")
    with pytest.raises(duckdb.Error, match=cause):
        frame(small, f"FROM restored_coverage({gene})")


@pytest.mark.filterwarnings("ignore:.*one placement for every read")
def test_a_study_of_degraded_reads(tmp_path, connection):
    options = {"genes": 40, "samples": 4, "fragments": 40_000, "multimapped": 0, "origins": False}
    files = simulate(tmp_path / "reads", degradation="III", **options)
    with rnaduck.connect(tmp_path / "x.duckdb") as study:
        study.load(*(paths[0] for paths in files.reads.values()), annotation=files.annotation)
        stored = fit(study.connection, "decay")
        pd.testing.assert_frame_equal(fit(study.connection, "decay", ", coverage := 'main.coverage'"), stored)
        with pytest.raises(duckdb.Error, match="no coverage"):
            fit(study.connection, before="WITH coverage AS (FROM main.coverage LIMIT 0)")
        deep = frame(study.connection, "SELECT gene_id FROM counts GROUP BY ALL HAVING min(count) > 200")
    both = stored.merge(deep).merge(pd.read_csv(files.true_degradation), on=["sample_id", "gene_id"])
    assert len(both) > 40 and both.di_x.corr(both.di_y) > 0.85
    connection.execute(f"ATTACH '{tmp_path}/x.duckdb'")
    pd.testing.assert_frame_equal(fit(connection, "decay", ", study := 'x'"), stored)
    connection.execute("CREATE TABLE degradation AS FROM degnorm(method := 'decay', study := 'x')")
    restored = f"FROM restored_coverage('{deep.gene_id[0]}', study := 'x'"
    assert frame(connection, f"{restored}, degradation := 'degradation')").restored.sum() > 0
    with pytest.raises(duckdb.Error, match="no table degradation in 'x'"):
        frame(connection, f"{restored})")
    connection.execute(
        "USE x; CREATE OR REPLACE VIEW coverage AS SELECT '' sample_id, '' gene_id, 1 start, 1 stop, 1 depth"
    )
    with pytest.raises(duckdb.Error, match="was replaced"):
        fit(connection)


def test_a_study_of_counts_has_no_coverage(tmp_path):
    (tmp_path / "counts.tsv").write_text("gene_id\ta\tb\ng1\t10\t20\ng2\t30\t25\n")
    with rnaduck.connect() as study:
        study.load(counts=tmp_path / "counts.tsv")
        with pytest.raises(duckdb.Error, match="reads"):
            fit(study.connection)
