"""Offsets per gene and sample, and a study's counts as they are stored."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rnaduck
from tests.statistics.inputs import FROM_R, columns

pytestmark = pytest.mark.filterwarnings("ignore:Hardly any value")

SHEET = pa.table({"sample": [f"s{n}" for n in range(1, 9)], "condition": ["control", "treated"] * 4})


@pytest.fixture(scope="module")
def loaded():
    with rnaduck.connect() as study:
        study.load(counts=FROM_R / "offsets_counts.tsv.gz", lengths=FROM_R / "offsets_lengths.tsv.gz", samples=SHEET)
        yield study.connection


@pytest.fixture
def study(loaded):
    loaded.begin()
    yield loaded
    loaded.rollback()


def statistics(connection, arguments="", before="", method="voom"):
    call = f"de('treated', 'control', method := '{method}', {arguments or 'prefilter := NULL'})"
    answer = columns(connection, f"{before} FROM {call} WHERE pvalue IS NOT NULL ORDER BY gene_id")
    return np.array([answer["mean_count"], answer["log2fc"], answer["pvalue"]])


@pytest.mark.parametrize("method", ["deseq2", "edger_lrt"])
def test_a_studys_lengths_give_tximports_numbers(study, method):
    stored = f"FROM '{FROM_R}/offsets.tsv.gz' WHERE method = '{method}' AND pvalue IS NOT NULL ORDER BY gene_id"
    means, log2fc, pvalues = statistics(study, method=method)
    theirs = columns(study, stored)
    np.testing.assert_allclose(log2fc, theirs["log2fc"], atol=1e-3)
    np.testing.assert_allclose(np.log(pvalues), np.log(theirs["pvalue"]), atol=0.01, rtol=0.01)
    if method == "deseq2":
        np.testing.assert_allclose(means, theirs["mean_count"])


@pytest.mark.parametrize("method", ["deseq2", "edger_exact", "edger_ql", "voom", "voom_qw"])
def test_offsets_explain_the_changes_that_lengths_made(study, method):
    plain = statistics(study, "offsets := false", method=method)
    level = "WITH o AS (SELECT sample_id, gene_id, gene_id[2:]::INT / 100 AS log_offset FROM counts)"
    np.testing.assert_allclose(statistics(study, "offsets := 'o'", level, method)[1:], plain[1:], atol=1e-3)
    assert np.count_nonzero(plain[2] < 0.01) > 15
    assert np.count_nonzero(statistics(study, method=method)[2] < 0.01) < 6


def test_another_source_is_told_of_the_lengths(study):
    copy = "WITH c AS (FROM counts)"
    with pytest.warns(rnaduck.RnaduckWarning, match="effective lengths are not used"):
        np.testing.assert_array_equal(statistics(study, "source := 'c'", copy), statistics(study, "offsets := false"))
    np.testing.assert_array_equal(
        statistics(study, "source := 'c', offsets := 'length_offsets'", copy), statistics(study)
    )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("FROM length_offsets WHERE (sample_id, gene_id) != ('s2', 'g003')", "missing 1 .* 'g003' in sample 's2'"),
        ("FROM length_offsets WHERE false", "missing from the relation of offsets: 's1'"),
        ("FROM length_offsets UNION ALL FROM length_offsets", "offsets has duplicate rows"),
        ("SELECT * REPLACE (NULL AS log_offset) FROM length_offsets", "log_offset of gene 'g001' .* is NULL"),
        ("SELECT * REPLACE (1500 AS log_offset) FROM length_offsets", "natural logs"),
    ],
)
def test_bad_offsets(study, rows, words):
    with pytest.raises(duckdb.InvalidInputException, match=words):
        statistics(study, "offsets := 'o'", f"WITH o AS ({rows})")


def test_a_method_without_offsets_says_so(study):
    with pytest.raises(duckdb.InvalidInputException, match=r"cannot use offsets.* offsets := false"):
        statistics(study, method="fisher")


@pytest.mark.parametrize("hidden_by", ["cte", "temporary table", "view"])
def test_what_takes_the_name_counts_is_not_passed_over(study, hidden_by):
    query, doubled = "SELECT library_size FROM norm_factors({})", "SELECT * REPLACE (2 * count AS count) FROM original"
    expected = 2 * np.array(columns(study, query.format(""))["library_size"])
    study.execute("CREATE TABLE original AS FROM counts")
    if hidden_by == "cte":
        query = f"WITH counts AS ({doubled}) {query}"
    elif hidden_by == "temporary table":
        study.execute(f"CREATE TEMP TABLE counts AS {doubled}")
    else:
        study.execute(f"CREATE OR REPLACE VIEW counts AS {doubled}")
        query = query.format("source := 'main.counts'")
    assert columns(study, query.format(""))["library_size"] == pytest.approx(expected)
    if hidden_by == "view":
        with pytest.raises(duckdb.InvalidInputException, match="view counts was replaced"):
            columns(study, "FROM norm_factors()")


def test_a_sample_without_stored_counts_is_not_taken_for_zeros(study):
    study.execute("INSERT INTO samples VALUES ('s9', 'treated')")
    with pytest.raises(duckdb.InvalidInputException, match="missing from the source: 's9'"):
        statistics(study)
