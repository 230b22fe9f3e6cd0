"""Each folder of tests/cases gives the answer in its case.json."""

import json
import warnings
from pathlib import Path

import duckdb
import pytest

import rnaduck
from tests.inputs import convert

CASES = Path(__file__).parent / "cases"
ANSWERS = {path.parent.name: json.loads(path.read_text()) for path in sorted(CASES.glob("*/case.json"))}


def cases_with(key, without=None):
    return [name for name, answer in ANSWERS.items() if key in answer and without not in answer]


@pytest.fixture
def study():
    with rnaduck.connect() as study:
        yield study


def load_case(study, name, reads=None):
    """Returns the warnings."""
    files = {path.stem: path for path in (CASES / name).iterdir()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if "counts" in files:
            study.load(counts=files["counts"], samples=files["samples"])
        else:
            study.load(reads or files["reads"], annotation=files["genes"], strand=ANSWERS[name].get("strand", "auto"))
    return [str(warning.message) for warning in caught]


def mentions(message, words):
    return all(word.lower() in message.lower() for word in words)


def assert_counts(study, name):
    counts = dict(study.sql("SELECT gene_id, count FROM counts").fetchall())
    assert "" not in counts
    assert {gene: n for gene, n in counts.items() if n} == {gene: n for gene, n in ANSWERS[name]["counts"].items() if n}


def test_every_folder_has_an_answer_that_is_checked():
    checked = {*cases_with("counts"), *cases_with("totals"), *cases_with("error_mentions")}
    assert checked == {path.name for path in CASES.iterdir() if path.is_dir()}


@pytest.mark.parametrize("name", cases_with("counts"))
def test_reads(study, name):
    said = load_case(study, name)
    assert_counts(study, name)
    if words := ANSWERS[name].get("warning_mentions"):
        assert any(mentions(message, words) for message in said), said


@pytest.mark.parametrize("name", cases_with("totals"))
def test_matrices(study, name):
    answer = ANSWERS[name]
    load_case(study, name)
    totals = dict(study.sql("SELECT sample_id, sum(count)::DOUBLE FROM counts GROUP BY ALL").fetchall())
    assert totals == pytest.approx(answer["totals"])
    assert study.sql("SELECT count(*) FROM genes").fetchall() == [(answer["n_genes"],)]
    if "conditions" in answer:
        assert dict(study.sql("SELECT sample_id, condition FROM samples").fetchall()) == answer["conditions"]


@pytest.mark.parametrize("name", cases_with("error_mentions", without="design"))
def test_refusals(study, name):
    with pytest.raises(rnaduck.RnaduckError) as refusal:
        load_case(study, name)
    assert mentions(str(refusal.value).replace(str(CASES / name), ""), ANSWERS[name]["error_mentions"])
    assert study.sql("FROM duckdb_tables()").fetchall() == []


@pytest.mark.parametrize("name", cases_with("design"))
def test_designs_that_cannot_be_fitted(study, name):
    load_case(study, name)
    query = "FROM de('treated', 'control', design := ?, method := 'voom')"
    with pytest.raises(duckdb.Error) as refusal:
        study.sql(query, params=[ANSWERS[name]["design"]]).fetchall()
    assert mentions(str(refusal.value), ANSWERS[name]["error_mentions"])


def test_a_bam_cut_short(study, tmp_path):
    path = convert(CASES / "pairs_vote" / "reads.sam", tmp_path / "reads.bam", "wb")
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(rnaduck.RnaduckError, match=r"reads\.bam.*truncated"):
        load_case(study, "pairs_vote", path)


def test_a_cram_whose_reference_is_missing(study, tmp_path):
    reference = tmp_path / "genome.fa"
    reference.write_text(">chr1\n" + "ACGT" * 12_500 + "\n")
    path = convert(CASES / "pairs_named_dot" / "reads.sam", tmp_path / "reads.cram", "wc", reference_filename=reference)
    for made in tmp_path.glob("genome.*"):
        made.unlink()
    load_case(study, "pairs_named_dot", path)
    assert_counts(study, "pairs_named_dot")
