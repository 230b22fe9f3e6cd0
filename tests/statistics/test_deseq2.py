"""DESeq2 and DEXSeq against R, on stored simulations and real studies, and shrinkage against a slow twin."""

import subprocess

import numpy as np
import pytest
from scipy import stats

from rnaduck.udfs.deseq2.shrinkage import shrink
from rnaduck.udfs.deseq2.vst import vst
from rnaduck.udfs.normalization import deseq2_size_factors, scale
from tests.statistics.inputs import FROM_R, columns, load_matrix

LEVELS = "'treated', 'control'"
CASES = {
    **dict.fromkeys(("replaced", "flagged", "local_trend", "null"), LEVELS),
    "paired": f"{LEVELS}, design := '~ donor + condition'",
    "partly_replaced": "'high', 'none', variable := 'dose'",
    "slope": "design := '~ condition + age', contrast := MAP {'age': 1}",
    "interaction": "design := '~ genotype * condition', reduced := '~ genotype + condition'",
    "joint": "design := '~ dose', reduced := '~ 1'",
    "threshold": f"{LEVELS}, min_log2fc := 0.5",
    "offsets": f"{LEVELS}, offsets := 'lengths'",
}


def stored(name):
    return f"'{FROM_R}/deseq2_{name}.tsv.gz'"


def arrays(connection, query):
    return {
        name: np.array(values, object if name.endswith(("id", "note", "name")) else float)
        for name, values in columns(connection, query).items()
    }


def load_set(connection, name, samples=16):
    matrix = f"""SELECT * EXCLUDE "set" FROM {stored("counts")} WHERE "set" = '{name}'"""
    load_matrix(connection, matrix, FROM_R / "deseq2_samples.tsv.gz")
    connection.execute(f"DELETE FROM samples WHERE sample_id > 's{samples:02}'")


def assert_same_calls(ours, theirs):
    np.testing.assert_array_equal(np.isnan(ours["pvalue"]), np.isnan(theirs["pvalue"]))
    np.testing.assert_array_equal(np.isnan(ours["padj"]), np.isnan(theirs["padj"]))
    assert all(ours["note"][np.isnan(ours["padj"])])
    tested = theirs["pvalue"] > 1e-300
    assert np.corrcoef(np.log(ours["pvalue"][tested]), np.log(theirs["pvalue"][tested]))[0, 1] >= 0.9999
    called, expected = ours["padj"] < 0.05, theirs["padj"] < 0.05
    assert (called & expected).sum() >= 0.99 * (called | expected).sum()


def assert_same_changes(ours, theirs, compared=True):
    compared = compared & ~np.isnan(theirs["log2fc"])
    assert np.mean(np.abs(ours["log2fc"] - theirs["log2fc"])[compared] < 0.01) >= 0.99


def both_results(connection, case, arguments):
    rows = f"""FROM {stored("tests")} WHERE "case" = '{case}' ORDER BY gene_id"""
    load_set(connection, *connection.execute(f'SELECT "set", n {rows}').fetchone())
    connection.execute("""
        CREATE TABLE lengths AS
        SELECT sample_id, gene_id, ln(2 + sin(gene_id[2:]::INT * sample_id[2:]::INT)) AS log_offset FROM counts
    """)
    theirs = arrays(connection, f'SELECT * EXCLUDE ("case", "set") {rows}')
    return arrays(connection, f"FROM de({arguments}, method := 'deseq2') ORDER BY gene_id"), theirs


@pytest.mark.parametrize("case", CASES)
def test_simulations(connection, case):
    results = both_results(connection, case, CASES[case])
    # Where R's iteration fails, its second optimiser often stops short of the maximum.
    settled = results[1]["iterations"] != 100
    assert settled.mean() > 0.97
    ours, theirs = ({name: values[settled] for name, values in result.items()} for result in results)
    assert_same_calls(ours, theirs)
    np.testing.assert_allclose(ours["mean_count"], theirs["mean_count"], rtol=1e-6)
    if case != "joint":
        assert_same_changes(ours, theirs)
        assert np.array_equal(np.isnan(ours["log2fc_shrunk"]), np.isnan(ours["log2fc"]))
    for level in (0.01, 0.05):
        assert np.mean(ours["pvalue"] < level) == pytest.approx(np.mean(theirs["pvalue"] < level), abs=0.004)


def test_three_residual_degrees_of_freedom(connection):
    ours, theirs = both_results(connection, "three_df", CASES["paired"])
    assert_same_calls(ours, theirs)
    assert_same_changes(ours, theirs)


@pytest.mark.parametrize("samples", [3, 4, 5])
def test_the_fewest_samples_against_r(connection, peer, tmp_path, samples):
    load_set(connection, "usual", samples)
    connection.execute(f"""
        COPY (PIVOT (FROM counts SEMI JOIN samples USING (sample_id)) ON sample_id USING first(count) ORDER BY gene_id)
        TO '{tmp_path}/counts.csv';
        COPY (FROM samples ORDER BY sample_id) TO '{tmp_path}/samples.csv';
    """)
    script = """
        library(DESeq2)
        counts <- read.csv("counts.csv", row.names = 1)
        fit <- DESeq(DESeqDataSetFromMatrix(counts, read.csv("samples.csv"), ~ condition))
        write.csv(results(fit, c("condition", "treated", "control")), "r.csv", na = "", row.names = FALSE)
    """
    subprocess.run([peer("Rscript"), "-e", script], cwd=tmp_path, check=True, capture_output=True)
    ours = arrays(connection, f"FROM de({LEVELS}) ORDER BY gene_id")
    theirs = arrays(connection, f"SELECT *, log2FoldChange AS log2fc FROM '{tmp_path}/r.csv'")
    # The rest are the rare genes on which R's fit does not settle.
    assert np.isclose(ours["pvalue"], theirs["pvalue"], rtol=1e-3, atol=0, equal_nan=True).mean() > 0.99
    assert_same_changes(ours, theirs)


def test_a_single_count_is_no_discovery(connection):
    ours, _ = both_results(connection, "slope", CASES["slope"])
    single = columns(connection, "SELECT gene_id FROM counts GROUP BY ALL HAVING countif(count > 0) = 1")["gene_id"]
    assert ours["pvalue"][np.isin(ours["gene_id"].astype(str), single)].min() > 1e-3


def test_each_missing_value_has_its_reason(connection):
    load_set(connection, "usual", 12)
    connection.execute("""
        INSERT INTO counts
        SELECT 'faint' || n, sample_id, (sample_id[2:]::INT = n % 12 + 1)::INT FROM samples, range(600) AS t (n)
    """)
    kinds = connection.execute(f"""
        SELECT DISTINCT split_part(note, ':', 1), pvalue IS NULL, padj IS NULL FROM de({LEVELS}, method := 'deseq2')
    """)
    assert set(kinds.fetchall()) == {
        (None, False, False),
        ("independent filtering", False, True),
        ("outlier", True, True),
        ("no counts in any sample", True, True),
    }


@pytest.mark.filterwarnings("ignore:Only .* genes")
@pytest.mark.parametrize("genes", [2, 3, 5, 12, 40])
@pytest.mark.parametrize("dispersion", [1e-9, 0.1])
def test_a_handful_of_genes(connection, genes, dispersion):
    random = np.random.default_rng(genes)
    load_set(connection, "null", 6)
    means = np.exp(random.uniform(4, 7, (genes, 1))) * np.ones(6)
    means[0, 1::2] *= 200
    counts = random.poisson(random.gamma(1 / dispersion, means * dispersion))
    connection.execute("DELETE FROM counts")
    cells = [(f"g{gene}", f"s{sample + 1:02}", int(count)) for (gene, sample), count in np.ndenumerate(counts)]
    connection.execute(f"INSERT INTO counts VALUES {', '.join(map(str, cells))}")
    found = arrays(connection, f"FROM de({LEVELS}, method := 'deseq2') ORDER BY gene_id")
    assert not np.isnan(found["pvalue"]).any()
    assert found["padj"][0] < 1e-4
    assert found["log2fc_shrunk"][0] > 3


@pytest.mark.parametrize("changed", ["age * 1e6", "age + 2000", "age + 20240100"])
def test_a_slope_does_not_depend_on_its_units_or_origin(connection, changed):
    load_set(connection, "usual")
    connection.execute(f"CREATE TABLE other AS SELECT * REPLACE ({changed} AS age) FROM samples")
    call = f"FROM de({CASES['slope']}, method := 'deseq2', sheet :="
    years, other = (arrays(connection, f"{call} '{sheet}') ORDER BY gene_id") for sheet in ("samples", "other"))
    np.testing.assert_allclose(other["stat"], years["stat"], atol=0.01)


@pytest.mark.parametrize(("name", "tolerance"), [("usual", 1e-3), ("rising", 0.01)])
def test_vst(connection, name, tolerance):
    rows = f"""WHERE "set" = '{name}' ORDER BY gene_id"""
    counts = np.array(connection.execute(f"SELECT COLUMNS('s[0-9]') FROM {stored('counts')} {rows}").fetchall(), float)
    expected = columns(connection, f"SELECT s01 FROM {stored('vst')} {rows}")["s01"]
    np.testing.assert_allclose(vst(scale(counts, None, deseq2_size_factors))[:, 0], expected, atol=tolerance)


@pytest.mark.parametrize("changed", [0, 0.2, 1])
def test_shrinkage_against_plain_em(changed):
    random = np.random.default_rng(3)
    errors = np.exp(random.normal(-1, 0.7, 500))
    truth = random.standard_t(4, 500) * (random.random(500) < changed)
    estimates = random.normal(truth, errors)
    variances = 4 * (estimates**2 - errors**2).max() / 2.0 ** np.arange(26)
    variances = variances[variances > errors.min() ** 2 / 200]
    totals = variances + errors[:, None] ** 2
    likelihoods, weights = stats.norm.pdf(estimates[:, None], scale=np.sqrt(totals)), np.ones(variances.size)
    for _ in range(5000):
        weights *= likelihoods.T @ (1 / (likelihoods @ weights)) / 500
    expected = estimates * ((likelihoods * variances / totals) @ weights) / (likelihoods @ weights)
    shrunk = shrink(estimates, errors)
    np.testing.assert_allclose(shrunk, expected, atol=0.02)
    assert np.square(shrunk - truth).sum() < np.square(estimates - truth).sum()


def load_exons(connection, matrix):
    connection.execute(f"""
        CREATE TABLE exon_counts AS
        UNPIVOT ({matrix}) ON COLUMNS(* EXCLUDE (gene_id, exon_id)) INTO NAME sample_id VALUE count
    """)


def assert_same_usage(connection, arguments, exons, genes):
    call = f"diff_splice({arguments}, method := 'dexseq'"
    ours = arrays(connection, f"FROM {call}, level := 'exon') ORDER BY gene_id, exon_id")
    theirs = arrays(connection, f"{exons} ORDER BY gene_id, exon_id")
    assert_same_calls(ours, theirs)
    # Where a group lacks an exon, its change is infinite. R's is wherever the fit stopped, and moves the gene's others.
    unbounded = columns(
        connection,
        """
        SELECT gene_id FROM exon_counts JOIN samples USING (sample_id) GROUP BY gene_id, exon_id, condition
        QUALIFY sum(count) = 0 AND sum(sum(count)) OVER (PARTITION BY gene_id, exon_id) > 0
        """,
    )
    assert np.mean(np.abs(ours["log2fc"] - theirs["log2fc"])[~np.isnan(theirs["log2fc"])] < 0.01) > 0.87
    assert_same_changes(ours, theirs, ~np.isin(ours["gene_id"].astype(str), unbounded["gene_id"]))
    found = connection.execute(f"SELECT gene_id, padj FROM {call}) WHERE padj IS NOT NULL").fetchall()
    assert dict(found) == pytest.approx(dict(connection.execute(genes).fetchall()), abs=0.005)


def test_dexseq_on_a_simulation(connection):
    load_set(connection, "null", 8)
    load_exons(connection, f"SELECT gene_id, exon_id, COLUMNS('s[0-9]') FROM {stored('exons')}")
    genes = f"SELECT gene_id, gene_padj FROM {stored('exons')} WHERE gene_padj IS NOT NULL"
    assert_same_usage(connection, LEVELS, f"FROM {stored('exons')}", genes)


def test_dexseq_on_pasilla(connection, data):
    folder = data / "counts" / "pasilla_exons"
    exons = f"FROM read_csv('{folder}/ref/dexseq_exon.tsv.gz', nullstr := 'NA')"
    connection.execute(f"CREATE TABLE samples AS FROM '{folder}/samples.tsv'")
    load_exons(connection, f"FROM '{folder}/counts.tsv.gz' SEMI JOIN ({exons}) USING (gene_id)")
    assert_same_usage(
        connection,
        "'treated', 'untreated', design := '~ type + condition'",
        f"SELECT *, log2fold_treated_untreated AS log2fc {exons}",
        f"FROM '{folder}/ref/dexseq_gene.tsv.gz'",
    )


@pytest.mark.parametrize("name", ["airway", "mixology_pure", "pasilla", "yeast96", "yeast_outliers"])
def test_real_study(connection, data, name):
    folder = data / "counts" / name
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())

    def table(file):
        return f"FROM read_csv('{folder}/{file}.tsv.gz', types := {{gene_id: 'VARCHAR'}}, nullstr := 'NA')"

    def run(question):
        call = f"de({question}, design := '{model['Full']}', method := 'deseq2')"
        return arrays(connection, f"FROM {call} WHERE note IS DISTINCT FROM 'no counts in any sample' ORDER BY gene_id")

    load_matrix(connection, table("counts"), folder / "samples.tsv")
    ours = run(f"'{model['Test']}', '{model['Levels'].split()[0]}'")
    theirs = arrays(connection, f"SELECT *, log2FoldChange AS log2fc {table('ref/deseq2_wald')} ORDER BY gene_id")
    assert_same_calls(ours, theirs)
    assert_same_changes(ours, theirs)

    ours = run(f"reduced := '{model['Reduced']}'")
    theirs = arrays(connection, f"{table('ref/deseq2_lrt')} ORDER BY gene_id")
    kept = ~np.isnan(ours["padj"])  # the reference has no adjusted p-values
    theirs["padj"] = np.full(kept.size, np.nan)
    theirs["padj"][kept] = stats.false_discovery_control(theirs["pvalue"][kept])
    assert_same_calls(ours, theirs)

    matrix = arrays(connection, f"{table('counts')} ORDER BY gene_id")
    expected = arrays(connection, f"{table('ref/deseq2_vst')} ORDER BY gene_id")
    shown = np.isin(matrix.pop("gene_id").astype(str), expected.pop("gene_id").astype(str))
    values = vst(scale(np.column_stack(list(matrix.values())), None, deseq2_size_factors))
    np.testing.assert_allclose(values[shown], np.column_stack(list(expected.values())), atol=0.01)
