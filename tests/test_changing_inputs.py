"""What is given later reaches the stored samples, or is refused; and files that only look right are not taken."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import rnaduck
from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.querying import run_query
from tests.inputs import Exon, Library, read, sam_text, write_gtf, write_sam

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

GENES = [Exon("A", "one", 1001, 1200, "+"), Exon("B", "chr2", 1001, 1200, "+")]
READS = Library(read("a", 1011) + read("b", 1011, chrom="chr2"))
QUANT = "Name\tLength\tEffectiveLength\tTPM\tNumReads\nT1\t500\t300\t9e5\t100\nT2\t500\t300\t1e5\t5\n"
HEADED = "transcript_id,gene_id\n"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_gtf(tmp_path / "genes.gtf", GENES)
    for name in "cd":
        write_sam(tmp_path / f"{name}.sam", READS)
        (tmp_path / f"{name}.sf").write_text(QUANT)
    with rnaduck.connect() as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return written


def counts(study):
    return [count for (count,) in study.sql("SELECT count FROM counts ORDER BY sample_id, gene_id").fetchall()]


@pytest.mark.parametrize(
    "content", ["one,chr1\n", "chr1\tone\n", "sep=;\none;chr1\nx;y\n", gzip.compress(b"one,chr1\n", mtime=0)]
)
def test_aliases_reach_stored_samples_and_are_kept(study, write, tmp_path, content):
    study.load("c.sam", annotation="genes.gtf")
    assert counts(study) == [0, 1]
    study.load("c.sam", annotation="genes.gtf", aliases=write("aliases", content))
    study.load("d.sam")
    assert counts(study) == [1, 1, 1, 1]
    study.load(annotation=write_gtf(tmp_path / "more.gtf", [*GENES, Exon("C", "one", 1, 9, "+")]))
    assert counts(study) == [1, 1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    "given", [{"strand": "reverse"}, {"samples": pa.table({"sample": ["c"], "strand": ["reverse"]})}]
)
def test_a_new_strand_needs_replace_and_counts_again(study, given):
    study.load("c.sam", annotation="genes.gtf", strand="forward")
    with pytest.raises(RnaduckError, match="another strand"):
        study.load(**given)
    study.load(**given, replace=True)
    assert (counts(study), study.sql("SELECT strand FROM libraries").fetchall()) == ([0, 0], [("reverse",)])


@pytest.mark.parametrize(
    "text",
    [
        HEADED + "T2,B\nT1,A\n",
        '"TXNAME"\t"GENEID"\n"1"\t"T1"\t"A"\n"2"\t"T2"\t"B"\n',
        '"","V1","V2"\n"1","T1","A"\n"2","T2","B"\n"3","T3","B"\n',
        "transcript_id,transcript_name,gene_name\nT1,A-201,A\nT2,B-201,B\n",
        "gene_name,tx_name\nA,T1\nB,T2\nNA,T3\n",
    ],
)
def test_a_map_serves_every_later_sample_alike(study, write, text):
    study.load("c.sf", transcript_map=write("map", text))
    study.load("d.sf")
    assert study.sql("FROM counts WHERE gene_id = 'A' ORDER BY ALL").fetchall() == [("c", "A", 100), ("d", "A", 100)]
    assert counts(study) == [100, 5, 100, 5]


def test_a_map_that_could_be_read_either_way_is_refused(study, write):
    with pytest.raises(RnaduckError, match="which column"):
        study.load("c.sf", transcript_map=write("map", "A,T1\nB,T2\n"))


def test_sums_of_transcripts_do_not_outlive_their_map(study, write):
    study.load("c.sf", transcript_map=write("map", HEADED + "T1,A\nT2,B\n"))
    other = write("other", HEADED + "T1,B\nT2,A\n")
    with pytest.raises(RnaduckError, match="summed from transcripts"):
        study.load(transcript_map=other)
    study.load("c.sf", transcript_map=other, replace=True)
    assert counts(study) == [5, 100]


def test_lengths_given_later_are_not_ignored(study):
    matrix, lengths = pa.table({"gene_id": ["A"], "c": [5]}), pa.table({"gene_id": ["A"], "length": [500]})
    study.load(counts=matrix)
    study.load(counts=matrix, lengths=lengths, replace=True)
    assert study.sql("SELECT length FROM genes").fetchall() == [(500,)]
    with pytest.raises(RnaduckError, match="--replace"):
        study.load(counts=matrix, lengths=lengths.set_column(1, "length", [[600]]))


def test_tpm_needs_the_lengths_of_most_of_the_library(study):
    with pytest.warns(RnaduckWarning, match="1 of the 2 genes"):
        study.load(counts=pa.table({"gene_id": ["A.1", "B"], "c": [500, 5]}), annotation="genes.gtf")
    assert study.sql("SELECT DISTINCT tpm FROM expression").fetchall() == [(None,)]


def test_labels_stay_as_written_when_a_column_becomes_text(study, write):
    sheets = [f"sample,dose\n{name},{dose}\n" for name, dose in zip("xyz", ("1", "0.5", "high"), strict=True)]
    for name, text in [*zip("xyz", sheets, strict=True), ("x", sheets[0])]:
        study.load(samples=write("sheet.csv", text), counts=pa.table({"gene_id": ["A"], name: [5]}))
    assert study.sql("SELECT dose FROM samples ORDER BY sample_id").fetchall() == [("1",), ("0.5",), ("high",)]


def test_a_table_is_no_study(study, write):
    with pytest.raises(RnaduckError, match="not a DuckDB database"):
        rnaduck.connect(write("counts.csv", "gene_id,c\nA,5\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (sam_text(READS).replace("@SQ\tSN:chr2", "@SQ\tSN:one"), 'records on "chr2"'),
        ("@r\nACGT\n+\nIIII\n", "not aligned"),
    ],
)
def test_reads_that_would_pass_for_unmapped_are_refused(study, write, content, cause):
    with pytest.raises(RnaduckError, match=cause):
        study.load(write("s.sam", content), annotation="genes.gtf")


@pytest.mark.parametrize(("start", "sign"), [(20_001, "only 0 of 2 placements"), (200_001, "beyond the end of chr2")])
def test_another_assembly_is_suspected(study, tmp_path, start, sign):
    with pytest.warns(RnaduckWarning, match=sign):
        study.load("c.sam", annotation=write_gtf(tmp_path / "g.gtf", [Exon("B", "chr2", start, start + 99, "+")]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("\n", "", 1), "two rows"),
        (lambda text: text[:-4], "cut short"),
        (lambda text: text[:-12], "cut short"),
    ],
)
def test_joined_and_cut_annotations_are_refused(study, write, tmp_path, change, cause):
    with pytest.raises(RnaduckError, match=cause):
        study.load(annotation=write("bad.gtf", change((tmp_path / "genes.gtf").read_text())))


def test_a_count_file_cut_in_its_last_number_is_refused(study, write):
    with pytest.raises(RnaduckError, match=r"b\.txt does not end"):
        study.load(write("a.txt", "A\t10\nB\t200\n__no_feature\t1\n"), write("b.txt", "A\t10\nB\t2"))


def test_what_is_no_matrix_of_counts_is_refused(study):
    with pytest.raises(RnaduckError, match="one sample's quantification"):
        study.load(counts="c.sf")
    fpkm = np.random.default_rng(1).lognormal(1, 2, (2, 3000)).round(1)
    with pytest.raises(RnaduckError, match="does not hold counts"):
        study.load(counts=pa.table({"gene_id": [f"g{n}" for n in range(3000)], "c": fpkm[0], "d": fpkm[1]}))


def test_the_ending_of_an_output_decides_its_format(study, tmp_path):
    for name in ("o.parquet", "o.txt", "o.csv.gz"):
        run_query(":memory:", "SELECT range AS n, 1 AS one FROM range(20000)", output=name)
    assert pyarrow.parquet.read_table("o.parquet").num_rows == 20_000
    assert (tmp_path / "o.txt").read_text().endswith("19999\t1\n")
    assert gzip.decompress((tmp_path / "o.csv.gz").read_bytes()).endswith(b"19999,1\n")
    with pytest.raises(RnaduckError, match="which format"):
        run_query(":memory:", "SELECT 1", output="o.xlsx")


def test_overlaps_are_found_across_styles_of_chromosome(study):
    study.load(annotation="genes.gtf")
    peaks = "WITH peaks AS (SELECT 2 AS chrom, 1100 AS start, 1300 AS stop)"
    assert study.sql(f"{peaks} SELECT a_chrom, b_gene_id FROM overlap_join('peaks', 'genes')").fetchall() == [(2, "B")]
