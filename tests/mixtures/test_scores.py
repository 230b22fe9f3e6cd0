import itertools
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest

import rnaduck
from rnaduck.udfs.edger.dispersion import Dispersions
from rnaduck.udfs.linear_model import LinearModel
from rnaduck.udfs.moderation import moderate_variances
from rnaduck.udfs.normalization import scale, tmm_size_factors
from rnaduck.udfs.voom import Voom

NAMES_IN_R = {"edger_exact": "edger_classic", "edger_lrt": "edger_glm", "voom_qw": "voomqw"}


@pytest.fixture
def results():
    random = np.random.default_rng(1)
    rows = pd.DataFrame(itertools.product("xy", "abc", range(80)), columns=["comparison", "method", "gene_id"])
    rows["padj"] = np.where(random.random(len(rows)) < 0.1, np.nan, random.random(len(rows)) / 8)
    rows["log2fc"] = random.normal(1, 1, len(rows))
    return rows


def calls(results, comparison, method):
    called = results[(results.comparison == comparison) & (results.method == method) & (results.padj < 0.05)]
    return dict(zip(called.gene_id, called.log2fc > 0, strict=True))


def test_metrics_are_their_definitions(db, results):
    rows = db.sql(
        "FROM de_metrics('found', 'truth')", found=results, truth=results[results.comparison == "x"]
    ).fetchall()
    assert len(rows) == 6
    for comparison, method, *scores in rows:
        found, true = calls(results, comparison, method), calls(results, "x", method)
        both = found.keys() & true.keys()
        agreement = np.mean([found[gene] == true[gene] for gene in both])
        assert scores == pytest.approx([len(found), len(both) / len(true), 1 - len(both) / len(found), agreement])


@pytest.mark.parametrize(
    ("found", "truth", "expected"),
    [
        ("true", "true", (2, 1, 0, None)),
        ("gene_id = 3", "true", (0, 0, None, None)),
        ("false", "true", (0, 0, None, None)),
        ("true", "false", (2, None, 1, None)),
        ("true", "gene_id > 1", (2, 1, 0.5, None)),
    ],
)
def test_few_calls(db, found, truth, expected):
    assert db.sql(f"""
        WITH genes(gene_id, padj) AS (VALUES (1, 0.01), (2, 0.02), (3, 0.05)),
        found AS (FROM genes WHERE {found}), truth AS (FROM genes WHERE {truth})
        FROM de_metrics('found', 'truth')
    """).fetchall() == [expected]


@pytest.mark.parametrize(
    ("found", "truth", "fdr", "message"),
    [
        ("FROM results", "FROM results", 0.05, "truth has several rows"),
        ("SELECT gene_id, padj FROM x", "FROM x", 0.05, "result has several rows"),
        ("FROM x", "FROM x WHERE method = 'a'", 0.05, "lacks a method"),
        ("FROM x", "FROM x", 5, "up to 1"),
    ],
)
def test_metrics_refuse_what_is_ambiguous(db, results, found, truth, fdr, message):
    tables = f"x AS (FROM results WHERE comparison = 'x'), found AS ({found}), truth AS ({truth})"
    with pytest.raises(duckdb.Error, match=message):
        db.sql(f"WITH {tables} FROM de_metrics('found', 'truth', fdr := {fdr})", results=results)


def test_overlaps_are_the_cells_of_a_venn_diagram(db, results):
    rows = db.sql("FROM de_overlaps('results') WHERE comparison = 'y'", results=results).fetchall()
    cells = Counter(tuple(name for name in "abc" if gene in calls(results, "y", name)) for gene in range(80))
    del cells[()]
    assert {tuple(sets): (genes, share) for _, sets, genes, share in rows} == {
        sets: (genes, genes / cells.total()) for sets, genes in cells.items()
    }
    assert db.sql("FROM de_overlaps('results', per := 'comparison')", results=results).shape == (9, 4)


def test_stored_macros_need_no_python(tmp_path):
    with rnaduck.connect(tmp_path / "study.duckdb") as db:
        db.load(counts=pd.DataFrame({"gene_id": ["g", "h"], "one": [1, 2], "two": [3, 4]}))
    with duckdb.connect() as plain:
        plain.execute(
            f"ATTACH '{tmp_path}/study.duckdb' AS s; CREATE TABLE r AS SELECT 1 gene_id, 0 padj, 'a' \"method\""
        )
        assert plain.sql("SELECT recovery FROM s.de_metrics('r', 'r')").fetchall() == [(1,)]
        assert plain.sql("SELECT genes, s.predicted_log2fc(2, 1, 0) FROM s.de_overlaps('r')").fetchall() == [(1, 2)]


def test_rmse_sets_bounded_genes_apart(db):
    assert db.sql("""
        WITH found(gene_id, log2fc) AS (VALUES (1, 1), (2, 2), (3, 3), (4, NULL), (5, 1)),
        fit(gene_id, m, bounded) AS (VALUES (1, 2, false), (2, 2, false), (3, 10, true), (4, 0, true))
        FROM mixture_rmse('found', 'fit', 1, 0)
    """).fetchall()[0] == pytest.approx((3, np.sqrt(50 / 3), 1, 1, np.sqrt(1 / 2)))


def test_rmse_counts_each_gene_once_and_shows_when_none_match(db):
    query = """
        WITH found(gene_id, log2fc) AS (VALUES {}), fit(gene_id, m, bounded) AS (VALUES (1, 2, false))
        FROM mixture_rmse('found', 'fit', 1, 0)
    """
    assert db.sql(query.format("(2, 1)")).fetchall() == [(0, None, None, 0, None)]
    with pytest.raises(duckdb.Error, match="result has several rows"):
        db.sql(query.format("(1, 1), (1, 2)")).fetchall()


def test_signs_agree_whichever_way_a_comparison_is_written(titration):
    scores = titration.sql("FROM score_methods(['p000:p100', 'p075:p025', 'p025:p075'], 'voom', sheet := 'polya')").df()
    assert scores.sign_agreement[1] == scores.sign_agreement[2] > 0.99


def test_nothing_is_left_to_fit_outside_the_only_comparison(titration):
    assert titration.sql("""
        WITH pure AS (FROM polya WHERE proportion IN (0, 1))
        SELECT left_out_rmse, left_out_bounded_genes FROM score_methods('p100:p000', 'voom', sheet := 'pure')
    """).fetchall() == [(None, None)]


def test_one_call_equals_its_parts(titration):
    scores = titration.sql(
        "FROM score_methods(['p100:p000', 'p075:p025'], ['voom', 'edger_ql'], sheet := 'polya')"
    ).df()
    assert list(scores.comparison + " " + scores.method) == [
        f"{comparison} {method}" for comparison in ("p100:p000", "p075:p025") for method in ("voom", "edger_ql")
    ]
    by_hand = titration.sql("""
        WITH whole AS (FROM fit_mixture(sheet := 'polya')),
        left_out AS (FROM fit_mixture(sheet := 'polya', leave_out := 'p075:p025')),
        kept AS (FROM counts SEMI JOIN whole USING (gene_id)),
        pure AS (FROM polya WHERE proportion IN (0, 1)), mixed AS (FROM polya WHERE proportion IN (0.25, 0.75)),
        truth AS (FROM de('p100', 'p000', method := 'edger_ql', prefilter := false, source := 'kept', sheet := 'pure')),
        found AS (FROM de('p075', 'p025', method := 'edger_ql', prefilter := false, source := 'kept', sheet := 'mixed'))
        SELECT calls.*, one.rmse, other.rmse, other.median_error, other.bounded_genes, other.rmse_without_bounded
        FROM de_metrics('found', 'truth') AS calls, mixture_rmse('found', 'whole', 0.75, 0.25) AS one,
            mixture_rmse('found', 'left_out', 0.75, 0.25) AS other
    """).fetchall()[0]
    assert list(scores.iloc[-1, 2:]) == pytest.approx(by_hand)
    assert 0.5 < scores.recovery.iloc[-1] < 1
    assert scores.left_out_bounded_genes[0] > 0


def test_splicing_is_scored_by_gene(db):
    random, shares = np.random.default_rng(2), np.repeat([1, 0.75, 0.25, 0], 3)
    samples = pd.DataFrame({"sample_id": range(12), "condition": np.repeat(list("ACDB"), 3), "proportion": shares})
    exons = pd.DataFrame(itertools.product(range(60), range(4), range(12)), columns=["gene_id", "exon_id", "sample_id"])
    skipped = (exons.gene_id < 15) & (exons.exon_id == 0)
    exons["count"] = random.poisson(100 * (2 + exons.gene_id % 7) * (1 - 0.7 * skipped * shares[exons.sample_id]))
    query = "FROM score_methods(['A:B', 'C:D'], ['voom', 'edger'], 'diff_splice', source := 'e', sheet := 's')"
    scores = db.sql(query, e=exons, s=samples).df()
    assert len(scores) == 4
    assert scores.sensitivity.between(14, 18).all()
    assert (scores.recovery > 0.8).all()
    assert scores.rmse.isna().all()


def test_no_predictions_without_proportions(titration):
    [(calls, rmse)] = titration.sql("""
        WITH plain AS (SELECT sample_id, condition FROM polya)
        SELECT sensitivity, rmse FROM score_methods('p100:p000', 'voom', sheet := 'plain')
    """).fetchall()
    assert calls > 300
    assert rmse is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'p100:p000', ['voom', 'limma']", "no method 'limma'"),
        ("['p100:p000', 'p100:p100'], 'voom'", "Cannot read the comparison 'p100:p100'"),
        ("[], 'voom'", "comparisons := takes"),
        ("'p100:p000', 'voom', test := 'splice'", "test := takes"),
        ("'R1:R2', 'voom', variable := 'replicate'", "differ in proportion"),
        ("'p100:p000', 'edger_exact', design := '~ replicate + condition'", "edger_exact on 'p100:p000'"),
    ],
)
def test_mistakes(titration, arguments, message):
    with pytest.raises(duckdb.Error, match=message):
        titration.sql(f"FROM score_methods({arguments}, sheet := 'polya')").fetchall()


def test_seqc_equals_r(real_study, data):
    methods = ["edger_exact", "edger_lrt", "voom", "voom_qw", "deseq2"]
    scores = real_study("seqc").sql(f"FROM score_methods(['A:B', 'C:D', 'A:C', 'D:B'], {methods})").df()
    reference = pd.read_csv(data / "counts/seqc/ref/mixture_metrics.tsv.gz", sep="\t")
    assert list(scores.comparison.str.replace(":", "_vs_")) == list(reference.comparison)
    assert list(scores.method.replace(NAMES_IN_R)) == list(reference.method)
    np.testing.assert_allclose(scores.sensitivity, reference.n_de, rtol=0.001)
    measures = ["recovery", "inconsistency", "rmse"]
    np.testing.assert_allclose(scores[measures], reference[measures], atol=0.001)


def test_prior_df_of_the_pure_lines(data):
    """edgeR 3.40.2 and limma 3.54.1 on the genes with more than 1 CPM in 3 samples."""
    matrix = pd.read_csv(data / "counts/mixology_pure/counts.tsv.gz", sep="\t", index_col=0)
    counts = matrix[(1e6 * matrix / matrix.sum() > 1).sum(axis=1) >= 3].to_numpy(float)
    scaled = scale(counts, None, tmm_size_factors)
    design = np.column_stack([np.ones(6), matrix.columns.str.contains("_100_")])
    model = LinearModel(design, np.array([[0.0], [1.0]]))
    assert Dispersions(scaled, design).prior_df == pytest.approx(5.1743493, abs=1e-4)
    voom = moderate_variances(Voom(scaled, model).fit().variances, model.residual_df)
    assert voom.prior_df == pytest.approx(5.0731876, abs=1e-4)


def test_the_pilots_closest_lines(real_study):
    closest = real_study("mixology_pilot").sql("""
        WITH lines AS (SELECT condition, avg(x) x, avg(y) y FROM mds() JOIN samples USING (sample_id) GROUP BY ALL)
        SELECT one.condition, other.condition FROM lines AS one JOIN lines AS other ON one.condition < other.condition
        ORDER BY (one.x - other.x) ^ 2 + (one.y - other.y) ^ 2
    """)
    assert closest.fetchall()[0] == ("H1975", "HCC827")
