"""The numbers of edgeR, limma and DESeq2, on stored simulations and on real studies."""

import numpy as np
import pytest

from tests.statistics.inputs import FROM_R, columns, load_matrix, load_simulated

VOOM_CASES = {
    **dict.fromkeys(("usual", "even", "sparse", "tiny"), "'treated', 'control'"),
    "unfiltered": "'treated', 'control', prefilter := false",
    "paired": "'treated', 'control', design := '~ donor + condition'",
    "covariates": "'treated', 'control', design := '~ factor(batch) + log(age) + condition'",
    "slope": "design := '~ age', contrast := MAP {'age': 1}",
    "within": "'treated', 'control', design := '~ genotype * condition', within := {genotype: 'WT'}",
    "interaction": "design := '~ genotype * condition', reduced := '~ genotype + condition'",
    "joint": "design := '~ factor(batch) + condition', reduced := '~ condition'",
    "joint_even": "design := '~ factor(batch) + condition', reduced := '~ condition'",
    "threshold": "'treated', 'control', min_log2fc := 0.5",
}
FACTORS = {"tmm": "TMM", "rle": "RLE", "upper_quartile": "upperquartile", "deseq2": "deseq2"}
REAL = ["airway", "mixology_pilot", "mixology_pure", "pasilla", "pasilla_exons", "seqc", "yeast96", "yeast_outliers"]


def assert_same_tests(connection, arguments, expected):
    ours = columns(connection, f"FROM de({arguments}, method := 'voom') WHERE pvalue IS NOT NULL ORDER BY gene_id")
    theirs = columns(connection, f"{expected} ORDER BY gene_id")
    assert ours["gene_id"] == theirs["gene_id"]
    for name in ("log2fc", "stat"):
        np.testing.assert_allclose(np.array(ours[name], float), np.array(theirs[name], float), rtol=1e-9, atol=1e-6)
    for name in ("pvalue", "padj"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=10**1e-4 - 1, atol=1e-300)


def assert_same_factors(connection, method, expected, source="counts"):
    column = "size_factor" if method == "deseq2" else "factor"
    ours = connection.execute(f"SELECT sample_id, {column} FROM norm_factors('{method}', source := '{source}')")
    assert dict(ours.fetchall()) == pytest.approx(dict(connection.execute(expected).fetchall()), rel=0, abs=1e-8)


@pytest.mark.filterwarnings("ignore:Only .* genes")
@pytest.mark.parametrize("case", VOOM_CASES)
def test_voom_on_simulations(connection, case):
    expected = f"""FROM '{FROM_R}/voom.tsv.gz' WHERE "case" = '{case}'"""
    load_simulated(connection, columns(connection, expected)["set"][0])
    assert_same_tests(connection, VOOM_CASES[case], expected)


@pytest.mark.parametrize("name", ["usual", "even", "sparse", "tiny"])
def test_factors_on_simulations(connection, name):
    load_simulated(connection, name)
    for method, in_r in FACTORS.items():
        stored = f"""FROM '{FROM_R}/factors.tsv.gz' WHERE "set" = '{name}' AND method = '{in_r}'"""
        assert_same_factors(connection, method, f"SELECT sample_id, value {stored}")


def test_model_matrices(simulated):
    stored = f"'{FROM_R}/designs.tsv.gz'"
    for design in columns(simulated, f"SELECT DISTINCT design FROM {stored}")["design"]:
        ours = columns(simulated, f"FROM design_matrix('{design}')")
        theirs = columns(simulated, f"FROM {stored} WHERE design = '{design}'")
        assert (ours["sample_id"], ours["coefficient"]) == (theirs["sample_id"], theirs["coefficient"])
        assert ours["value"] == pytest.approx(theirs["value"], abs=1e-8)


@pytest.mark.parametrize("name", REAL)
def test_real_study(connection, data, name):
    folder = data / "counts" / name
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())

    def table(file):
        text = f"read_csv('{folder}/{file}.tsv.gz', types := {{gene_id: 'VARCHAR'}})"
        if name.endswith("exons"):
            return f"SELECT * EXCLUDE exon_id REPLACE (gene_id || ':' || exon_id AS gene_id) FROM {text}"
        return f"FROM {text}"

    load_matrix(connection, table("counts"), folder / "samples.tsv")
    passing = f"SELECT gene_id FROM ({table('ref/filter')}) WHERE keep_by_group = 1"
    connection.execute(f"CREATE TABLE kept AS FROM counts SEMI JOIN ({passing}) USING (gene_id)")
    per_sample = f"FROM '{folder}/ref/per_sample.tsv.gz'"
    for method, in_r in FACTORS.items():
        if method == "deseq2":
            assert_same_factors(connection, method, f"SELECT sample_id, deseq2_size_factor {per_sample}")
        else:
            assert_same_factors(connection, method, f"SELECT sample_id, {in_r}_unfiltered {per_sample}")
            assert_same_factors(connection, method, f"SELECT sample_id, {in_r} {per_sample}", "kept")

    arguments = f"'{model['Test']}', '{model['Levels'].split()[0]}', design := '{model['Full']}'"
    # Without the variable there are no groups, so leverage decides.
    connection.execute("CREATE TABLE renamed AS SELECT * RENAME condition AS treatment FROM samples")
    for rule, sheet, variable in [("group", "samples", "condition"), ("design", "renamed", "treatment")]:
        call = f"expression_filter('{model['Full'].replace('condition', variable)}', sheet := '{sheet}')"
        expected = columns(connection, f"FROM ({table('ref/filter')}) WHERE keep_by_{rule} = 1")
        assert set(columns(connection, f"FROM {call} WHERE kept")["gene_id"]) == set(expected["gene_id"])
    if "voom" in model["Steps"].split():
        renamed = 'SELECT gene_id, logFC AS log2fc, t AS stat, "P.Value" AS pvalue, "adj.P.Val" AS padj'
        assert_same_tests(connection, arguments, f"{renamed} {table('ref/voom')}")
        treat = columns(connection, f"{table('ref/voom_treat')} ORDER BY gene_id")
        beyond = f"FROM de({arguments}, method := 'voom', min_log2fc := log2(1.2)) WHERE pvalue NOT NULL ORDER BY 1"
        np.testing.assert_allclose(columns(connection, beyond)["pvalue"], treat["P.Value"], rtol=2e-4, atol=1e-300)
    else:
        tested = columns(connection, f"FROM de({arguments}, method := 'voom') WHERE note IS NULL")
        assert set(tested["gene_id"]) == set(columns(connection, passing)["gene_id"])
