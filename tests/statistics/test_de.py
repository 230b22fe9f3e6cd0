"""What `de` and `norm_factors` promise beyond R's numbers."""

import numpy as np
import pyarrow as pa
import pytest

from rnaduck.udfs.linear_model import LinearModel
from tests.statistics.inputs import columns


def statistics(connection, arguments):
    answer = columns(connection, f"FROM de({arguments}, method := 'voom') WHERE pvalue IS NOT NULL ORDER BY gene_id")
    return np.array([answer["log2fc"], answer["log2fc_se"], answer["pvalue"]])


@pytest.mark.parametrize(
    "arguments",
    [
        "'treated', 'control', 'CONDITION', 'Condition'",
        "'treated', 'control', design := '~ 0 + condition'",
        "contrast := MAP {'conditiontreated': 1}",
        "design := '~ condition - 1', contrast := {conditiontreated: 1, conditioncontrol: -1}",
        "reduced := '~ 1'",
        "design := '~ 0 + condition', reduced := '~ 1'",
        "true, false, 'is treated'",
        "10, '2', 'code'",
    ],
)
def test_one_question_has_one_answer(simulated, arguments):
    simulated.execute("""
        CREATE OR REPLACE TABLE samples AS
        SELECT *, condition = 'treated' AS "is treated", if(condition = 'treated', 10.0, 2.0) AS code FROM samples
    """)
    np.testing.assert_allclose(statistics(simulated, arguments), statistics(simulated, "'treated', 'control'"))


def test_compared_numbers_are_groups(simulated):
    groups = statistics(simulated, "3, 1, 'batch', '~ factor(batch)'")
    np.testing.assert_array_equal(statistics(simulated, "3, 1, 'batch'"), groups)


def test_every_gene_has_a_row_and_every_null_a_note(simulated):
    simulated.execute("UPDATE counts SET count = gene_id[4]::INT - 1 WHERE gene_id IN ('g001', 'g002')")
    answer = columns(simulated, "FROM de('treated', 'control', method := 'voom')")
    assert list(answer) == [
        "gene_id",
        "gene_name",
        "mean_count",
        "log2fc",
        "log2fc_se",
        "stat",
        "pvalue",
        "padj",
        "note",
        "log2fc_shrunk",
    ]
    notes = dict(zip(answer["gene_id"], answer["note"], strict=True))
    assert (len(notes), notes["g001"]) == (120, "no counts in any sample")
    assert "too few counts" in notes["g002"]
    assert [pvalue is None for pvalue in answer["pvalue"]] == [note is not None for note in answer["note"]]
    tested = [pvalue for pvalue in answer["pvalue"] if pvalue is not None]
    assert answer["pvalue"][: len(tested)] == sorted(tested)
    assert all(columns(simulated, "FROM de(design := '~ donor', reduced := '~ 1')")["note"])


@pytest.mark.filterwarnings("ignore:Only . genes")
@pytest.mark.parametrize("expressed", [0, 1, 2, 3])
def test_a_handful_of_expressed_genes(simulated, expressed):
    simulated.execute(f"UPDATE counts SET count = if(gene_id[2:]::INT <= {expressed}, 100 + count, 1)")
    answer = columns(simulated, "FROM de('treated', 'control', method := 'voom')")
    assert sum(pvalue is not None for pvalue in answer["pvalue"]) == (expressed if expressed > 1 else 0)
    assert all(note or 0 < pvalue <= 1 for note, pvalue in zip(answer["note"], answer["pvalue"], strict=True))


@pytest.mark.parametrize("method", ["tmm", "rle", "upper_quartile", "total", "deseq2"])
def test_size_factors_undo_sequencing_depth(simulated, method):
    simulated.execute("""
        CREATE TABLE scaled AS SELECT samples.sample_id, gene_id, count * age AS count
        FROM counts, samples WHERE counts.sample_id = 's01'
    """)
    answer = columns(simulated, f"FROM norm_factors('{method}', source := 'scaled') JOIN samples USING (sample_id)")
    assert answer["size_factor"] == pytest.approx(answer["age"] / np.exp(np.log(answer["age"]).mean()))
    assert answer["factor"] == pytest.approx([1] * 12)


@pytest.mark.parametrize("seed", range(5))
def test_linear_model_against_least_squares(seed):
    random = np.random.default_rng(seed)
    design, contrasts = random.normal(size=(9, 4)) * [1, 1e3, 1, 1e-2], random.normal(size=(4, 2))
    values, weights = random.normal(size=(6, 9)), random.lognormal(size=(6, 9))
    fit = LinearModel(design, contrasts).fit(values, weights)
    for gene, root in enumerate(np.sqrt(weights)):
        weighted = design * root[:, None]
        coefficients, squares = np.linalg.lstsq(weighted, values[gene] * root)[:2]
        covariance = contrasts.T @ np.linalg.inv(weighted.T @ weighted) @ contrasts
        assert fit.effects[gene] == pytest.approx(coefficients @ contrasts)
        assert fit.variances[gene] == pytest.approx(squares[0] / 5)
        assert fit.unscaled_errors[gene] == pytest.approx(np.sqrt(covariance.diagonal()))


def test_null_pvalues_are_uniform(connection):
    random = np.random.default_rng(20)
    means = np.outer(random.lognormal(5, 1.5, 5000), random.uniform(0.5, 2, 8))
    gene, sample = np.indices(means.shape).reshape(2, -1)
    count = random.negative_binomial(10, 10 / (10 + means)).ravel()
    connection.register("counts", pa.table({"gene_id": gene, "sample_id": sample, "count": count}))
    connection.register("samples", pa.table({"sample_id": range(8), "condition": ["a", "b"] * 4}))
    tests = "de('b', 'a', method := 'voom')"
    shares = connection.execute(f"SELECT avg((pvalue < 0.05)::INT), avg((pvalue < 0.5)::INT) FROM {tests}")
    assert shares.fetchall()[0] == (pytest.approx(0.05, abs=0.012), pytest.approx(0.5, abs=0.03))
