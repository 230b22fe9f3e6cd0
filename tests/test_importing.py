"""Counts made elsewhere, in a study."""

import math

import duckdb
import polars as pl
import pytest

import rnaduck
from rnaduck import RnaduckError
from tests.inputs import Exon, Library, read, write_bam, write_gtf

COUNTS = pl.DataFrame({"gene_id": ["b", "a", "only_counted"], "s1": [1, 0, 3], "s2": [4, 5, 6]})
EXONS = [Exon("only_annotated", "chr1", 1, 50, "+"), Exon("a", "chr1", 101, 200, "+"), Exon("b", "chr1", 301, 500, "-")]


@pytest.fixture
def study(tmp_path):
    with rnaduck.connect(tmp_path / "study.duckdb") as study:
        yield study


def wide(study):
    return study.sql("PIVOT counts ON sample_id USING first(count) ORDER BY gene_id").fetchall()


def steps(study):
    return study.sql("SELECT count(*) FROM provenance").fetchall()[0][0]


@pytest.mark.parametrize("order", ["together", "annotation first", "counts first"])
def test_an_annotation_adds_details_but_no_genes(study, tmp_path, order):
    annotation, counts = {"annotation": write_gtf(tmp_path / "genes.gtf", EXONS)}, {"counts": COUNTS}
    loads = {
        "together": [annotation | counts],
        "annotation first": [annotation, counts],
        "counts first": [counts, annotation],
    }
    for options in loads[order]:
        study.load(**options)
    assert wide(study) == COUNTS.sort("gene_id").rows()
    fpkm = dict(study.sql("SELECT gene_id, fpkm FROM expression WHERE sample_id = 's2'").fetchall())
    assert fpkm == pytest.approx({"a": 5e9 / 15 / 100, "b": 4e9 / 15 / 200, "only_counted": None})


def test_repeats_are_skipped_and_changes_need_replace(study):
    study.load(counts=COUNTS)
    study.load(counts=COUNTS)
    assert steps(study) == 1
    changed = COUNTS.with_columns(s2=pl.Series([7, 8, 9]))
    with pytest.raises(RnaduckError, match=r"s2.*--replace"):
        study.load(counts=changed)
    assert wide(study) == COUNTS.sort("gene_id").rows()
    study.load(counts=changed, replace=True)
    assert wide(study) == changed.sort("gene_id").rows()


@pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")
def test_more_samples_join_by_gene_and_may_be_fractional(study):
    study.load(counts=COUNTS)
    study.load(counts=pl.DataFrame({"gene_id": ["a", "only_counted", "b"], "s3": [1.5, 0.0, 20.0]}))
    assert wide(study) == [("a", 0, 5, 1.5), ("b", 1, 4, 20), ("only_counted", 3, 6, 0)]
    with pytest.raises(RnaduckError, match=r"not of the same genes.*only_counted"):
        study.load(counts=pl.DataFrame({"gene_id": ["a", "b"], "s4": [1, 2]}))
    assert study.sql("SELECT sample_id FROM samples").fetchall() == [("s1",), ("s2",), ("s3",)]


def test_lengths_become_offsets(study):
    study.load(counts=COUNTS, lengths=COUNTS.with_columns(s1=pl.lit(100), s2=pl.Series([400, 100, 100])))
    offsets = {row[:2]: row[2] for row in study.sql("FROM length_offsets").fetchall()}
    assert offsets["s2", "b"] == pytest.approx(math.log(2)) == -offsets["s1", "b"]
    assert offsets["s1", "a"] == pytest.approx(0)
    tpm = study.sql("SELECT tpm FROM expression WHERE sample_id = 's2' AND gene_id = 'b'").fetchall()[0][0]
    assert tpm == pytest.approx(1e6 / 12)


def test_a_sheet_may_point_at_files_of_counts(study, tmp_path):
    for name, text in {"x1": "a\t1\nb\t2\n", "x2": "a\t10\nb\t20\n", "y": "b\t4\na\t3\n"}.items():
        (tmp_path / f"{name}.txt").write_text(text + "__no_feature\t9\n")
    (tmp_path / "sheet.csv").write_text("sample,path,condition\nx,x1.txt,c\nx,x2.txt,c\ny,y.txt,t\n")
    study.load(samples=tmp_path / "sheet.csv")
    assert wide(study) == [("a", 11, 3), ("b", 22, 4)]
    assert study.sql("SELECT sample_id, kind FROM libraries").fetchall() == [("x", "counts")] * 2 + [("y", "counts")]


def test_exon_counts_alone_make_no_gene_counts(study):
    study.load(exon_counts=pl.DataFrame({"gene_id": ["g", "g"], "exon_id": ["e1", "e2"], "s1": [0, 7]}))
    rows = study.sql("SELECT sample_id, gene_id, exon_id, count FROM exon_counts ORDER BY ALL").fetchall()
    assert rows == [("s1", "g", "e1", 0), ("s1", "g", "e2", 7)]
    assert study.sql("FROM counts").fetchall() == []


@pytest.mark.parametrize(
    "relation",
    [
        "alignments",
        "assignment_summary",
        "coverage",
        "junction_counts",
        "trapezoids",
        "count_genes()",
        "fragments_of('a')",
    ],
)
def test_what_needs_reads_says_so(study, relation):
    study.load(counts=COUNTS)
    with pytest.raises(duckdb.Error, match="needs reads"):
        study.sql(f"SELECT count(*) FROM {relation}").fetchall()


@pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")
@pytest.mark.parametrize("reads_first", [True, False])
def test_imported_and_own_counts_are_not_mixed(study, tmp_path, reads_first):
    annotation = write_gtf(tmp_path / "genes.gtf", EXONS)
    bam = write_bam(tmp_path / "r.bam", Library(read("r", 110)))
    loads = [lambda: study.load(bam, annotation=annotation), lambda: study.load(counts=COUNTS)]
    first, second = loads if reads_first else loads[::-1]
    first()
    before = wide(study)
    with pytest.raises(RnaduckError, match="all imported or all made from alignments"):
        second()
    assert wide(study) == before
