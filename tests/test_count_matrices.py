import csv
import gzip
import json
import random
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.sheets import read_sheets
from rnaduck.tables.matrix import read_exon_matrix, read_matrix, with_lengths

pytestmark = pytest.mark.filterwarnings("error")

CASES = Path(__file__).parent / "cases"
CLEAN = "gene_id,c1,c2\n007,1200,0\nNA,5,1234567\nsep-1,3,4\n"
GENES, COUNTS = ["007", "NA", "sep-1"], [[1200, 0], [5, 1234567], [3, 4]]
COLUMNS = {"gene_id": GENES, "c1": [1200, 5, 3], "c2": [0.0, 1234567.0, 4.0]}


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_clean(source):
    for matrix in (read_matrix(source), read_matrix(source, ["c1", "c2"])):
        assert (matrix.gene_ids, matrix.sample_ids, matrix.counts.tolist()) == (GENES, ["c1", "c2"], COUNTS)
        assert matrix.counts.dtype == np.int64


@pytest.mark.parametrize("folder", sorted(CASES.glob("matrix_*")), ids=lambda folder: folder.name)
def test_cases(folder):
    case = json.loads((folder / "case.json").read_text())
    samples = read_sheets(list(folder.glob("samples.*"))).samples["sample_id"].to_pylist()
    (path,) = folder.glob("counts.*")
    if "error_mentions" in case:
        with pytest.raises(RnaduckError) as refusal:
            read_matrix(path, samples)
        assert all(word in str(refusal.value) for word in case["error_mentions"])
    else:
        matrix = read_matrix(path, samples)
        assert dict(zip(samples, matrix.counts.sum(axis=0), strict=True)) == case["totals"]
        assert len(matrix.gene_ids) == case["n_genes"]
        assert set(read_matrix(path).sample_ids) == set(samples)


HABITS = {
    "write.table": CLEAN.replace("gene_id,", "").replace(",", "\t"),
    "write.table with spaces": '"c1" "c2"\n"007" 1.2e+03 0\n"NA" 5 1234567\n"sep-1" 3 4\n',
    "write.table, edited": "Title\n" + CLEAN.replace("gene_id,", "").replace("3,4", "3,4,,") + "# end\n",
    "write.csv": CLEAN.replace("gene_id", '""'),
    "row numbers": ",id,c1,c2\n1,007,1200,0\n4,NA,5,1234567\n9,sep-1,3,4\n",
    "title and groups": "Counts,2024\n\n,control,treated\n" + CLEAN,
    "title without a known heading": "My counts\n\n" + CLEAN.replace("gene_id", "locus"),
    "thousands": CLEAN.replace("1200", '"1,200"').replace("1234567", '"1,234,567"'),
    "German": CLEAN.replace(",", ";").replace("1200", "1.200,00").replace("1234567", "1.234.567"),
    "French": CLEAN.replace(",", ";").replace("1200", "1\u202f200"),
    "spaces and empty cells": CLEAN.replace(",", " , ").replace("\n", ",,\n,,,,\n"),
    "totals": "gene_id,c1,c2,Total\n007,1200,0,1\nNA,5,1234567,1\nsep-1,3,4,1\nTotal,1,1,1\n",
    "notes": "gene_id,c1,about,c2\n007,1200,x,0\nNA,5,,1234567\nsep-1,3,y,4\n",
    "paths": CLEAN.replace("c1,c2", "/x/c1.sorted.bam,c2/Aligned.out.bam"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("habit", HABITS)
def test_ways_of_saving_give_the_clean_result(save, habit):
    assert_clean(save(HABITS[habit]))


def test_frames_parquet_and_xlsx(tmp_path):
    indexed = pd.DataFrame(COLUMNS).set_index("gene_id").rename_axis(None)
    indexed.to_parquet(tmp_path / "counts.parquet")
    book = openpyxl.Workbook()
    for row in [["Counts"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "counts.xlsx")
    for source in (pa.table(COLUMNS), pl.DataFrame(COLUMNS), pd.DataFrame(COLUMNS), indexed, *tmp_path.iterdir()):
        assert_clean(source)


def test_samples_are_joined_by_name(save):
    with pytest.warns(RnaduckWarning, match="left out: spare"):
        matrix = read_matrix(save("gene,X2.a,WT,wt,spare,KO\ng,1,2,3,4,5\n"), ["wt", "ko", "2-a", "WT"])
    assert matrix.counts.tolist() == [[3, 5, 1, 2]]


def test_names_and_lengths_are_kept(save):
    with pytest.warns(RnaduckWarning, match="line 3: the gene name '1-Mar' is a date"):
        matrix = read_matrix(save("Symbol,gene_id,Length,a\nTP53,g1,2500,7\n1-Mar,g2,900,8\n"))
    assert (matrix.gene_ids, matrix.sample_ids) == (["g1", "g2"], ["a"])
    assert (matrix.gene_names, matrix.gene_lengths.tolist()) == (["TP53", None], [2500, 900])


@pytest.mark.parametrize(
    ("content", "samples", "message"),
    [
        ("gene,a,b\ng,1,2\n\nh,3,4\ng,5,6\n", None, "line 5: gene 'g' is a duplicate of the one on line 2"),
        ("gene,a,b\ng,1,2\nh,,4\n", None, "line 3: the value of 'h' in column 'a' is empty"),
        ("gene,a,b\ng,1,2\nh,3,4\ni,5", None, "line 4: the value of 'i' in column 'b' is empty"),
        ("gene,a,b\ng,NA,2\nh,3,4\n", None, "line 2: the value of 'g' in column 'a' is 'NA'"),
        ("gene,a,b\ng,1,inf\nh,3,4\n", None, "line 2.*'inf'"),
        ("gene,a,b\ng,1,1e30\nh,3,4\n", None, "line 2.*too large"),
        ("gene,a,b\ng,1,2\n,3,4\n", None, "line 3: the row has no gene id"),
        ("gene,a,b\ng,1,2\n2-Sep,3,4\n", None, "line 3: the gene id '2-Sep' is a date"),
        ("gene,a,b\ng,1,2\nh,3,4,5\ni,6,7\n", None, "line 3: '5' is in a column that has no heading"),
        ("gene;a;b\ng;1.234;2\nh;3;4\n", None, "line 2: the mark in '1.234'"),
        ("gene\ta\tb\ng\t1\t2\nh\t3,456\t4\n", None, "line 3: the mark in '3,456'"),
        ("gene\ta\tb\ng\t1.5\t2\nh\t3\t4,5\n", None, "line 3.*'4,5'"),
        ("gene,a,a\ng,1,2\n", None, "more than one column named a"),
        ("g1,1,2\ng2,3,4\n", None, "no header"),
        ("x,g1,g2\na,1,2\nb,3,4\n", ["a", "b"], "transposed"),
        ("sample_id,gene_id,count\na,g,1\n", None, "pivoted"),
        ("a,b\n1,2\n3,4\n", ["a", "b"], "no gene ids"),
        ("gene,a,b\ng,1,2\n", ["a", "x", "y"], "sheet: x, y.*matches are b"),
        ("gene,1/a.bam,2/a.bam\ng,1,2\n", ["a"], "could each be sample 'a'"),
        ("gene,a\ng:001,1\ng:002,2\n", None, "--exon-counts"),
        ("gene,a_TPM,b_TPM\ng,100.5,2\n", None, "not hold counts.*a_TPM"),
    ],
)
def test_mistakes_are_named(save, content, samples, message):
    with pytest.raises(RnaduckError, match=message):
        read_matrix(save(content), samples)


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_gap_in_a_frame_is_named(missing):
    with pytest.raises(RnaduckError, match="row 2: the value of 'h' in column 'a' is empty"):
        read_matrix(pl.DataFrame({"gene": ["g", "h"], "a": [1.0, missing]}))


@pytest.mark.parametrize("seed", range(30))
def test_what_the_csv_module_writes_is_read_back(tmp_path, seed):
    rng = random.Random(seed)
    genes = [f"g{row}" + "".join(rng.choices("ab,; \"'é|", k=3)) + "x" for row in range(rng.randint(2, 150))]
    samples = [f"s{column}" for column in range(rng.randint(1, 6))]
    values = [[rng.randrange(10**5) + rng.choice([0, 0, 0.25]) for _ in samples] for _ in genes]
    mark = rng.choice(".,")
    with (tmp_path / "m.txt").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
        writer.writerows([["A title"]] * rng.randrange(2) + [["gene", *samples]])
        for gene, row in zip(genes, values, strict=True):
            cells = [gene, *(str(value).replace(".", mark) for value in row)]
            writer.writerows([cells + [""] * (rng.random() < 0.1)] + [[]] * (rng.random() < 0.1))
    matrix = read_matrix(tmp_path / "m.txt")
    assert (matrix.gene_ids, matrix.sample_ids, matrix.counts.tolist()) == (genes, samples, values)


def test_damaged_matrices_give_a_result_or_a_message(save, recwarn):
    rng, refused = random.Random(2), 0
    for _ in range(400):
        text = list(CLEAN)
        for _ in range(rng.randint(1, 6)):
            text[rng.randrange(len(text))] = rng.choice(["", *',;\t\n\r" #.-eé'])
        try:
            assert read_matrix(save("".join(text))).counts.min() >= 0
        except RnaduckError:
            refused += 1
    assert 0 < refused < 400


def test_real_matrices(data):
    paths = sorted(data.glob("counts/*/*counts.tsv.gz"))
    assert paths
    for path in paths:
        expected = pl.read_csv(path, separator="\t", schema_overrides={"gene_id": pl.String})
        matrix = (read_exon_matrix if "exon_id" in expected.columns else read_matrix)(path)
        assert matrix.gene_ids == expected["gene_id"].to_list()
        assert matrix.exon_ids == expected.to_dict(as_series=False).get("exon_id")
        assert np.array_equal(matrix.counts, expected.drop("gene_id", "exon_id", strict=False).to_numpy())


def as_frame(values):
    return pl.DataFrame(values).insert_column(0, pl.Series("gene_id", np.arange(len(values))))


@pytest.mark.parametrize("study", ["airway", "pasilla", "seqc", "mixology_pure"])
def test_what_is_made_of_real_counts_is_refused(data, study):
    counts = read_matrix(data / "counts" / study / "counts.tsv.gz").counts
    rng = np.random.default_rng(3)
    cpm = counts / counts.sum(axis=0) * 1e6
    fpkm = cpm / rng.lognormal(0.7, 0.7, (len(counts), 1))
    derived = [
        (cpm, "CPM"),
        (cpm[counts.min(axis=1) > 10], "CPM"),
        ((fpkm / fpkm.sum(axis=0) * 1e6).round(2), "TPM"),
        (fpkm.round(2), "FPKM"),
        (np.log2(counts + 1), "log"),
        (np.log2(cpm + 0.5), "negative"),
        (counts / rng.uniform(0.7, 1.4, counts.shape[1]), "normalised"),
    ]
    for values, cause in derived:
        with pytest.raises(RnaduckError, match=cause):
            read_matrix(as_frame(values))
    estimated = counts + rng.random(counts.shape).round(3) * (rng.random(counts.shape) < 0.4)
    assert np.array_equal(read_matrix(as_frame(estimated)).counts, estimated)
    with pytest.warns(RnaduckWarning, match="scaled by length"):
        read_matrix(as_frame(counts * rng.lognormal(0, 0.2, counts.shape)))


@pytest.mark.parametrize("ids", [("a+b:001", "a+b:002", "c:001"), ('"a+b":"001"', '"a+b":"002"', '"c":"001"')])
def test_dexseq_bins(save, ids):
    matrix = read_exon_matrix(save("id\ts\n{}\t1\n{}\t2\n{}\t3\n_ambiguous\t9\n_empty\t9\n".format(*ids)))
    assert (matrix.gene_ids, matrix.exon_ids) == (["a+b", "a+b", "c"], ["001", "002", "001"])
    assert matrix.counts.tolist() == [[1], [2], [3]]


def test_exons_with_one_id_and_two_counts_are_refused(save):
    with pytest.raises(RnaduckError, match=r"line 3: exon .* duplicate"):
        read_exon_matrix(save("gene_id,exon_id,s\ng,E1,1\ng,E1,2\n"))


def test_featurecounts_own_output(peer, save, tmp_path):
    exons = [("t1", 101, 200), ("t1", 301, 400), ("t2", 101, 200)]
    gtf = "".join(f'1\tx\texon\t{a}\t{b}\t.\t+\t.\tgene_id "g"; transcript_id "{t}";\n' for t, a, b in exons)
    reads = "".join(f"r{at}\t0\t1\t{at}\t60\t10M\t*\t0\t0\t*\t*\n" for at in (110, 120, 310))
    inputs = ["-a", save(gtf, "genes.gtf"), save("@SQ\tSN:1\tLN:999\n" + reads, "c1.sam")]
    for name, flags in (("genes", []), ("exons", ["-f", "-O"])):
        subprocess.run([peer("featureCounts"), *flags, "-o", tmp_path / name, *inputs], check=True, capture_output=True)
    genes, exons = read_matrix(tmp_path / "genes"), read_exon_matrix(tmp_path / "exons", ["c1"])
    assert (genes.sample_ids, genes.counts.tolist(), genes.gene_lengths.tolist()) == (["c1"], [[3]], [200])
    assert (exons.exon_ids, exons.counts.tolist()) == (["1:101-200", "1:301-400"], [[2], [1]])
    with pytest.raises(RnaduckError, match="featureCounts -f"):
        read_exon_matrix(tmp_path / "genes")
    with pytest.raises(RnaduckError, match="--exon-counts"):
        read_matrix(tmp_path / "exons")


def test_lengths_are_joined_by_name(save):
    matrix = read_matrix(save(CLEAN))
    text = "gene_id,gene_name,c2,c1\nsep-1,x,6,5\nextra,x,1,1\nNA,x,4.5,3\n007,x,0,2\n"
    assert with_lengths(matrix, save(text)).effective_lengths == pytest.approx(np.array([[2, 2], [3, 4.5], [5, 6]]))
    assert with_lengths(matrix, save("gene,length\nNA,2\n007,1\nsep-1,3\n")).gene_lengths.tolist() == [1, 2, 3]
    with pytest.raises(RnaduckError, match=r"no length .*: NA"):
        with_lengths(matrix, save(text.replace("NA", "other")))
    with pytest.raises(RnaduckError, match=r"line 4.*must be positive"):
        with_lengths(matrix, save(text.replace("4.5", "0")))
