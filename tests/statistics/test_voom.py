"""Quality weights, offsets and the splicing test. Plain voom's agreement with R is in test_agreement.py."""

import itertools

import numpy as np
import pytest

from rnaduck.udfs.comparison import plan_comparison
from rnaduck.udfs.linear_model import LinearModel
from rnaduck.udfs.method import Exons, Request
from rnaduck.udfs.normalization import scale, tmm_size_factors
from rnaduck.udfs.quality_weights import QualityWeights
from rnaduck.udfs.voom import voom_qw_test, voom_test
from rnaduck.udfs.voom_splice import voom_splice
from tests.statistics.inputs import FROM_R, columns, load_matrix

STORED = FROM_R / "limma"
CASES = {
    "plain": ("~ condition", "'treated', 'control'", range(1, 13)),
    "paired": ("~ donor + condition", "'treated', 'control'", range(1, 13)),
    "joint": ("~ factor(batch) + condition", "reduced := '~ condition'", range(1, 13)),
    "one_df": ("~ condition", "'treated', 'control'", (1, 2, 3)),
    "lone_sample": ("~ condition", "'treated', 'control'", (1, 2, 3, 5)),
}


def request_for(sheet, design="~ condition", target="treated", reference="control"):
    return Request(plan_comparison(sheet, {}, pytest.fail, target=target, reference=reference, design=design))


def two_groups(replicates):
    conditions = ["control", "treated"] * replicates
    return request_for({"sample_id": list(map(str, range(2 * replicates))), "condition": conditions})


def null_counts(random, factors):
    means = np.exp(random.normal(5, 1, (len(factors), 1))) * factors
    return random.negative_binomial(20, 20 / (20 + means)).astype(float)


def assert_close(ours, theirs, *pvalues):
    np.testing.assert_allclose(np.array(ours["log2fc"], float), np.array(theirs["log2fc"], float), rtol=0, atol=1e-6)
    for name in pvalues:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=10**1e-4 - 1, atol=1e-300)


def assert_same_weighted_tests(connection, design, question, tests, weights):
    call = f"de({question}, design := '{design}', method := 'voom_qw')"
    ours = columns(connection, f"FROM {call} WHERE pvalue IS NOT NULL ORDER BY gene_id")
    theirs = columns(connection, f"{tests} ORDER BY gene_id")
    assert ours["gene_id"] == theirs["gene_id"]
    assert_close(ours, theirs, "pvalue")
    found = dict(connection.sql(f"FROM sample_weights(design := '{design}')").fetchall())
    assert found == pytest.approx(dict(connection.sql(weights).fetchall()), rel=1e-6)


@pytest.mark.filterwarnings("ignore:One residual degree")
@pytest.mark.parametrize("case", CASES)
def test_quality_weights_equal_r(simulated, case):
    design, question, samples = CASES[case]
    simulated.execute("DELETE FROM samples WHERE sample_id[2:]::INTEGER NOT IN ?", [list(samples)])
    tests, weights = (
        f"""FROM '{STORED}/{name}.tsv.gz' WHERE "case" = '{case}'""" for name in ("voom_qw", "sample_weights")
    )
    assert_same_weighted_tests(simulated, design, question, tests, f"SELECT sample_id, weight {weights}")


@pytest.mark.parametrize("name", ["airway", "mixology_pure", "pasilla", "yeast96", "yeast_outliers"])
def test_quality_weights_of_real_studies(connection, data, name):
    folder = data / "counts" / name
    model = dict(line.split(": ") for line in (folder / "design.dcf").read_text().splitlines())
    load_matrix(connection, f"FROM '{folder}/counts.tsv.gz'", folder / "samples.tsv")
    assert_same_weighted_tests(
        connection,
        model["Full"],
        f"'{model['Test']}', '{model['Levels'].split()[0]}'",
        f"""SELECT gene_id, logFC AS log2fc, "P.Value" AS pvalue FROM '{folder}/ref/voomqw.tsv.gz'""",
        f"SELECT sample_id, quality_weight FROM '{folder}/ref/per_sample.tsv.gz'",
    )


def test_quality_weights_find_the_true_precisions():
    random = np.random.default_rng(1)
    deviations = np.exp(random.normal(0, 0.4, 40))
    estimate = QualityWeights(LinearModel(np.column_stack([np.ones(40), random.normal(size=40)]), np.empty((2, 0))))
    estimate.update(random.normal(0, deviations, (4000, 40)), np.ones((4000, 40)))
    assert estimate.weights * deviations**2 == pytest.approx(np.exp(2 * np.log(deviations).mean()), rel=0.1)


def test_weighted_fits_equal_the_normal_equations():
    random = np.random.default_rng(2)
    design, contrasts = random.normal(size=(11, 4)), random.normal(size=(4, 2))
    values, weights = random.normal(size=(5, 11)), np.exp(random.normal(0, 2, (5, 11)))
    for y, w, variance, effects, errors in zip(
        values, weights, *LinearModel(design, contrasts).fit(values, weights), strict=True
    ):
        covariance = np.linalg.inv(design.T @ np.diag(w) @ design)
        coefficients = covariance @ design.T @ (w * y)
        assert variance == pytest.approx(w @ (y - design @ coefficients) ** 2 / 7)
        assert effects == pytest.approx(coefficients @ contrasts)
        assert errors**2 == pytest.approx(np.diag(contrasts.T @ covariance @ contrasts))


@pytest.mark.parametrize("test", [voom_test, voom_qw_test])
def test_offsets_remove_a_bias_and_leave_the_null_calibrated(test):
    random = np.random.default_rng(3)
    offsets = np.outer(random.normal(0, 0.5, 4000), [0, 1] * 4) + random.normal(0, 0.1, (4000, 8))
    counts = null_counts(random, np.exp(offsets))
    biased, corrected = (test(scale(counts, given, tmm_size_factors), two_groups(4)) for given in (None, offsets))
    assert np.mean(biased.columns["pvalue"] < 0.05) > 0.3
    assert 0.035 < np.mean(corrected.columns["pvalue"] < 0.05) < 0.065


def test_offsets_that_are_alike_in_all_samples_change_nothing():
    random = np.random.default_rng(4)
    counts, offsets = null_counts(random, np.ones((200, 6))), random.normal(size=(200, 1)) * np.ones(6)
    plain, offset = (voom_test(scale(counts, given, tmm_size_factors), two_groups(3)) for given in (None, offsets))
    assert_close(offset.columns, plain.columns, "pvalue")


def splice(connection, gene_numbers, request):
    """Of the table `kept`, whose `gene_id` names exons."""
    counts = np.array(
        columns(connection, "SELECT list(count ORDER BY sample_id) AS c FROM kept GROUP BY gene_id ORDER BY gene_id")[
            "c"
        ],
        float,
    )
    genes = gene_numbers[: len(counts)]
    exons, by_gene = voom_splice(scale(counts, None, tmm_size_factors), Exons(genes), request)
    found = {**exons.columns, "gene_pvalue": by_gene.columns["pvalue"][genes], "simes": by_gene.columns["simes"][genes]}
    alone = np.bincount(genes)[genes] == 1
    assert alone.any()
    assert all(np.isnan(column[alone]).all() for column in found.values())
    return {name: column[~alone] for name, column in found.items()}


def test_splicing_equals_r(simulated):
    passing = f"""SELECT gene_id FROM '{STORED}/voom_qw.tsv.gz' WHERE "case" = 'plain'"""
    simulated.execute(f"CREATE TABLE kept AS FROM counts WHERE gene_id IN ({passing})")
    ours = splice(simulated, np.repeat(np.arange(15), np.arange(1, 16)), two_groups(6))
    assert_close(
        ours, columns(simulated, f"FROM '{STORED}/voom_splice.tsv.gz' ORDER BY exon"), "pvalue", "gene_pvalue", "simes"
    )


def test_splicing_of_a_real_study(connection, data):
    folder = data / "counts" / "pasilla_exons"
    passing = f"'{folder}/counts.tsv.gz' NATURAL SEMI JOIN (FROM '{folder}/ref/filter.tsv.gz' WHERE keep_by_group = 1)"
    matrix = f"SELECT * EXCLUDE exon_id REPLACE (gene_id || ':' || exon_id AS gene_id) FROM {passing}"
    load_matrix(connection, matrix, folder / "samples.tsv")
    connection.execute("CREATE VIEW kept AS FROM counts")
    names = [
        exon.split(":")[0] for exon in columns(connection, "SELECT DISTINCT gene_id FROM kept ORDER BY 1")["gene_id"]
    ]
    genes = np.cumsum([0, *(left != right for left, right in itertools.pairwise(names))])
    request = request_for(
        columns(connection, "FROM samples ORDER BY sample_id"), "~ type + condition", reference="untreated"
    )
    theirs = f"""
        SELECT e.logFC AS log2fc, e."P.Value" AS pvalue, g."P.Value" AS gene_pvalue, g.simes
        FROM '{folder}/ref/limma_splice_exon.tsv.gz' AS e
        JOIN '{folder}/ref/limma_splice_gene.tsv.gz' AS g USING (gene_id)
        ORDER BY gene_id || ':' || exon_id
    """
    assert_close(splice(connection, genes, request), columns(connection, theirs), "pvalue", "gene_pvalue", "simes")
