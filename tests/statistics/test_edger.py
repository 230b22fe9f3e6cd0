"""edgeR's numbers through SQL, on simulations and on real studies."""

import subprocess
from pathlib import Path

import duckdb
import numpy as np
import pytest

from rnaduck.udfs.edger import dispersion
from rnaduck.udfs.multiple_testing import benjamini_hochberg
from tests.statistics.inputs import columns, load_matrix

STORED = Path(__file__).parent / "from_edger"
LEVELS = "'treated', 'control'"
SETS = ("usual", "even", "sparse", "tiny", "fractional")
GLM_CASES = {
    **dict.fromkeys(SETS, LEVELS),
    **dict.fromkeys(("paired", "paired_sparse"), f"{LEVELS}, design := '~ donor + condition'"),
    "slope": "design := '~ age', contrast := MAP {'age': 1}",
    "contrast": "variable := 'tissue', contrast := MAP {'tissueliver': -0.5, 'tissueskin': -0.5}",
    "joint": "design := '~ tissue + condition', reduced := '~ condition'",
    "threshold": f"{LEVELS}, min_log2fc := 0.5",
    "threshold_even": f"{LEVELS}, min_log2fc := 0.1",
    "threshold_contrast": "'liver', 'skin', variable := 'tissue', min_log2fc := 0.3",
    "offsets": f"{LEVELS}, offsets := 'log_offsets'",
}
EXACT_CASES = {**dict.fromkeys(SETS, LEVELS), "three_groups": "'gut', 'skin', variable := 'tissue'"}
CASES = {"edger_exact": EXACT_CASES, "edger_lrt": GLM_CASES, "edger_ql": GLM_CASES}
METHODS = list(CASES)

pytestmark = pytest.mark.filterwarnings("ignore:Only .* have enough counts")


def load(connection, name, folder=STORED):
    matrix = f"""SELECT * EXCLUDE "set" FROM '{folder}/counts.tsv.gz' WHERE "set" = '{name}'"""
    load_matrix(connection, matrix, folder / "samples.tsv.gz")
    return f"prefilter := {name != 'sparse'}"


def numbers(table, name):
    return np.array(table[name], float)


def assert_close(ours, theirs):
    assert ours["gene_id"] == theirs["gene_id"]
    for name in theirs.keys() & {"log2fc", "stat", "pvalue", "simes"}:
        mine, expected = numbers(ours, name), numbers(theirs, name)
        if name in ("pvalue", "simes"):
            np.testing.assert_allclose(np.log(mine + 1e-200), np.log(expected + 1e-200), 0.005, 0.01, err_msg=name)
        elif name == "log2fc":
            np.testing.assert_allclose(mine, expected, atol=0.002, err_msg=name)
        elif not np.isnan(expected).all():
            np.testing.assert_allclose(mine, expected, 0.005, 0.005, err_msg=name)


def assert_agreement(ours, theirs):
    """What is promised of real studies."""
    assert ours["gene_id"] == theirs["gene_id"]
    if "log2fc" in theirs:
        assert np.mean(np.abs(numbers(ours, "log2fc") - numbers(theirs, "log2fc")) < 0.01) >= 0.99
    pvalues = np.array([numbers(ours, "pvalue"), numbers(theirs, "pvalue")])
    assert np.corrcoef(np.log(np.maximum(pvalues, 1e-300)))[0, 1] >= 0.9999
    calls = np.array([benjamini_hochberg(p) < 0.05 for p in pvalues])
    assert calls.all(axis=0).sum() >= 0.99 * calls.any(axis=0).sum()


def de_rows(connection, arguments, method):
    return columns(connection, f"FROM de({arguments}, method := '{method}') WHERE pvalue IS NOT NULL ORDER BY gene_id")


def simulated_case(connection, method, case, folder=STORED):
    stored = f"""FROM '{folder}/tests.tsv.gz' WHERE "case" = '{case}' AND method = '{method}' ORDER BY gene_id"""
    theirs = columns(connection, stored)
    prefilter = load(connection, theirs["set"][0], folder)
    connection.execute(f"""
        CREATE OR REPLACE TABLE log_offsets AS
        UNPIVOT '{folder}/offsets.tsv.gz' ON COLUMNS(* EXCLUDE gene_id) INTO NAME sample_id VALUE log_offset
    """)
    return de_rows(connection, f"{CASES[method][case]}, {prefilter}", method), theirs


@pytest.mark.parametrize(("method", "case"), [(method, case) for method in METHODS for case in CASES[method]])
def test_stored_simulations(simulated, method, case):
    assert_close(*simulated_case(simulated, method, case))


@pytest.mark.parametrize("name", SETS)
def test_dispersions(simulated, name):
    ours = columns(simulated, f"FROM dispersions('edger', {load(simulated, name)}) ORDER BY gene_id")
    theirs = columns(simulated, f"""FROM '{STORED}/dispersions.tsv.gz' WHERE "set" = '{name}' ORDER BY gene_id""")
    assert ours["gene_id"] == theirs["gene_id"]
    np.testing.assert_allclose(ours["abundance"], theirs["abundance"], atol=1e-4)
    for column in ("common", "trend", "final"):
        np.testing.assert_allclose(ours[column], theirs[column], rtol=0.01, err_msg=column)
    known = ~np.isnan(numbers(ours, "genewise"))
    assert known.mean() > 0.5
    errors = np.abs(np.sqrt(numbers(ours, "genewise")) - np.sqrt(numbers(theirs, "genewise")))
    assert np.median(errors[known]) < 0.002
    assert errors[known].max() < 0.05


@pytest.mark.parametrize("name", SETS)
def test_only_interpolation_moves_genewise_dispersions(simulated, name, monkeypatch):
    """The peak of a flat likelihood is easily moved. With a fit at every point of the grid, it is edgeR's."""
    monkeypatch.setattr(dispersion, "_ANCHORS", np.arange(21))
    monkeypatch.setattr(dispersion, "_GRID_TOLERANCE", 1e-10)
    monkeypatch.setattr(dispersion, "_guess", lambda _, anchored: anchored[-1])
    ours = numbers(
        columns(simulated, f"FROM dispersions('edger', {load(simulated, name)}) ORDER BY gene_id"), "genewise"
    )
    theirs = columns(simulated, f"""FROM '{STORED}/dispersions.tsv.gz' WHERE "set" = '{name}' ORDER BY gene_id""")
    known = ~np.isnan(ours)
    np.testing.assert_allclose(np.sqrt(ours[known]), np.sqrt(numbers(theirs, "genewise")[known]), atol=1e-5)


@pytest.mark.parametrize("name", ["usual", "sparse", "even"])
@pytest.mark.parametrize(("level", "order"), [("exon", "exon_id"), ("gene", "gene_id")])
def test_splicing(simulated, name, level, order):
    prefilter = load(simulated, name)
    design = "~ condition" if name == "even" else "~ donor + condition"
    query = f"""
        WITH bins AS (
            SELECT sample_id, printf('G%02d', gene_id[2:]::INT // 3) AS gene_id, gene_id AS exon_id, count FROM counts
        )
        FROM diff_splice({LEVELS}, design := '{design}', method := 'edger', level := '{level}',
                         source := 'bins', {prefilter})
        WHERE pvalue IS NOT NULL ORDER BY {order}
    """
    stored = f"""FROM '{STORED}/{level}s.tsv.gz' WHERE "set" = '{name}' ORDER BY {order}"""
    assert_close(columns(simulated, query), columns(simulated, stored))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{LEVELS}, design := '~ donor + condition'", "cannot fit the design '~ donor"),
        ("design := '~ age', contrast := MAP {'age': 1}", "cannot fit the design '~ age'"),
        ("variable := 'tissue', reduced := '~ 1'", "compares two groups"),
        (f"{LEVELS}, min_log2fc := 1", "no test for min_log2fc"),
    ],
)
def test_exact_refuses(connection, arguments, message):
    load(connection, "usual")
    with pytest.raises(duckdb.Error, match=message):
        de_rows(connection, arguments, "edger_exact")


def test_exact_honours_offsets(simulated):
    """An offset that explains a fourfold change takes it away."""
    load(simulated, "usual")
    simulated.execute("""
        CREATE TABLE log_offsets AS
        SELECT sample_id, gene_id, if(gene_id = 'g010' AND condition = 'treated', ln(4), 0) AS log_offset
        FROM counts JOIN samples USING (sample_id);
        UPDATE counts SET count = round(500 * exp(log_offset) * size_factor)
        FROM log_offsets JOIN norm_factors() USING (sample_id)
        WHERE counts.gene_id = 'g010' AND log_offsets.gene_id = 'g010' AND counts.sample_id = log_offsets.sample_id
    """)
    query = f"SELECT log2fc, pvalue FROM de({LEVELS}, method := 'edger_exact', offsets := {{}}) WHERE gene_id = 'g010'"
    without, given = (simulated.sql(query.format(offsets)).fetchall()[0] for offsets in ("false", "'log_offsets'"))
    assert (without[0], given[0]) == pytest.approx((2, 0), abs=0.15)
    assert without[1] < 1e-6
    assert given[1] > 0.3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE counts SET count = 50 + gene_id[2:]::INT",
        "UPDATE counts SET count = 50",
        "UPDATE counts SET count = count * 1e7",
        "UPDATE counts SET count = count / 1e4",
        "UPDATE counts SET count = 1e8 WHERE gene_id = 'g010' AND sample_id = 's01'",
        "DELETE FROM counts WHERE gene_id NOT IN ('g010', 'g011')",
        "DELETE FROM samples WHERE sample_id > 's03'",
    ],
)
def test_awkward_counts_get_pvalues(simulated, method, change):
    load(simulated, "usual")
    simulated.execute(f"ALTER TABLE counts ALTER count TYPE DOUBLE; {change}")
    found = columns(simulated, f"FROM de({LEVELS}, method := '{method}', prefilter := false) WHERE mean_count > 0")
    assert all(0 <= p <= 1 for p in found["pvalue"])
    assert np.isfinite(numbers(found, "log2fc")).all()


def test_calibration_beside_edger(connection, peer, tmp_path):
    peer("Rscript")
    script = """
        library(edgeR); set.seed(77)
        mean <- outer(exp(rnorm(4000, 4, 1.5)), runif(6, 0.5, 2))
        counts <- matrix(rnbinom(24000, mu = mean, size = rchisq(4000, 10)), 4000)
        dimnames(counts) <- list(sprintf("g%04d", 1:4000), letters[1:6])
        condition <- rep(c("control", "treated"), 3); design <- model.matrix(~ condition)
        write.csv(data.frame(gene_id = rownames(counts), counts), "counts.csv", row.names = FALSE)
        write.csv(data.frame(sample_id = letters[1:6], condition), "samples.csv", row.names = FALSE)
        y <- calcNormFactors(DGEList(counts[filterByExpr(counts, group = condition), ], group = condition))
        d <- estimateDisp(y, design)
        write.csv(data.frame(edger_exact = exactTest(estimateDisp(y))$table$PValue,
                             edger_lrt = glmLRT(glmFit(d, design))$table$PValue,
                             edger_ql = glmQLFTest(glmQLFit(d, design))$table$PValue), "p.csv")
    """
    subprocess.run(["Rscript", "-"], input=script, text=True, cwd=tmp_path, check=True, capture_output=True)
    load_matrix(connection, f"FROM '{tmp_path}/counts.csv'", tmp_path / "samples.csv")
    theirs = columns(connection, f"FROM '{tmp_path}/p.csv'")
    for method in METHODS:
        ours = numbers(de_rows(connection, LEVELS, method), "pvalue")
        assert np.mean(ours < 0.05) == pytest.approx(0.05, abs=0.015)
        for level in (0.001, 0.01, 0.05):
            assert np.sum(ours < level) == pytest.approx(np.sum(numbers(theirs, method) < level), abs=1)


def real_table(folder, file):
    return f"FROM read_csv('{folder}/{file}.tsv.gz', types := {{gene_id: 'VARCHAR'}}, nullstr := 'NA')"


@pytest.mark.parametrize("name", ["airway", "mixology_pilot", "mixology_pure", "pasilla", "seqc", "yeast96"])
def test_real_study(connection, data, name):
    folder = data / "counts" / name
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())
    load_matrix(connection, real_table(folder, "counts"), folder / "samples.tsv")
    levels = f"'{model['Test']}', '{model['Levels'].split()[0]}'"
    references = [("edger_lrt", "lrt", model["Full"]), ("edger_ql", "qlf", model["Full"])]
    if "classic" in model["Steps"].split():
        references.append(("edger_exact", "classic", "~ condition"))
    for method, file, design in references:
        stored = f"SELECT gene_id, logFC AS log2fc, PValue AS pvalue {real_table(folder, f'ref/edger_{file}')}"
        ours = de_rows(connection, f"{levels}, design := '{design}'", method)
        assert_agreement(ours, columns(connection, f"{stored} ORDER BY gene_id"))


def test_real_splicing(connection, data):
    folder = data / "counts" / "pasilla_exons"
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())
    connection.execute(f"""
        CREATE TABLE samples AS FROM '{folder}/samples.tsv';
        CREATE TABLE exon_counts AS UNPIVOT ({real_table(folder, "counts")})
        ON COLUMNS(* EXCLUDE (gene_id, exon_id)) INTO NAME sample_id VALUE count;
    """)
    arguments = f"'{model['Test']}', '{model['Levels'].split()[0]}', design := '{model['Full']}', method := 'edger'"
    for level, extra, order in (("exon", ", logFC / ln(2) AS log2fc", "gene_id, exon_id"), ("gene", "", "gene_id")):
        ours = f"FROM diff_splice({arguments}, level := '{level}') WHERE pvalue IS NOT NULL ORDER BY {order}"
        stored = f"""SELECT gene_id, "P.Value" AS pvalue {extra} {real_table(folder, f"ref/edger_splice_{level}")}"""
        assert_agreement(columns(connection, ours), columns(connection, f"{stored} ORDER BY {order}"))


def test_dispersions_of_other_methods(connection, data):
    folder = data / "counts" / "pasilla"
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())
    load_matrix(connection, real_table(folder, "counts"), folder / "samples.tsv")
    ours = columns(connection, f"FROM dispersions(design := '{model['Full']}') ORDER BY gene_id")
    theirs = columns(connection, f"{real_table(folder, 'ref/deseq2_disp')} ORDER BY gene_id")
    assert ours["gene_id"] == theirs["gene_id"]
    for column, in_r in (("genewise", "dispGeneEst"), ("trend", "dispFit"), ("final", "dispersion")):
        assert np.isclose(ours[column], theirs[in_r], rtol=0.02, atol=1e-5).mean() > 0.98, column

    voom = columns(connection, f"FROM dispersions('voom', design := '{model['Full']}') ORDER BY abundance")
    line = columns(connection, f"FROM '{folder}/ref/voom_trend.tsv.gz'")
    np.testing.assert_allclose(np.interp(line["x"], voom["abundance"], voom["trend"]), line["y"], atol=1e-6)
