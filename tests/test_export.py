"""Every export is opened with the program that it is for."""

import gzip
import json
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import anndata
import duckdb
import numpy as np
import openpyxl
import polars as pl
import pybigtools
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck.cli import commands
from rnaduck.exporting import export
from tests import inputs

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

SAMPLES = ["=1+1", "<script>", "a'b\"c", "a; DROP TABLE", "../x", "007"]
GENES = [
    *SAMPLES,
    "SEPT2",
    "1E5",
    "a#b",
    "a,b",
    "5'UTR",
    "<r><t>x</t></r>",
    "http://x",
    "é",
    *map("g{}".format, range(300)),
]
CONDITIONS = ["control", "treated"] * 3


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(1)
    means = np.exp(rng.normal(4, 2, (len(GENES), 1))) * np.ones(6)
    means[20:50, 1::2] *= 4
    means[-1] = 0
    return rng.negative_binomial(20, 20 / (20 + means))


@pytest.fixture(scope="module")
def path(counts, tmp_path_factory):
    path = tmp_path_factory.mktemp("matrix") / "study.duckdb"
    columns = {"gene_id": GENES, "gene_name": [f"n{gene}" for gene in GENES], "Length": range(500, 500 + len(GENES))}
    sheet = {"sample": SAMPLES, "condition": CONDITIONS, "pair": list("aabbcc"), "mg/kg": [1, None, 3, 4, 5, 6]}
    matrix = pl.DataFrame(columns | dict(zip(SAMPLES, counts.T, strict=True)))
    rnaduck.run(path, counts=matrix, samples=pl.DataFrame(sheet), design="~ pair + condition")
    path.chmod(0o444)
    return path


@pytest.fixture(scope="module")
def study(path):
    with rnaduck.connect(path, read_only=True) as study:
        yield study


def load_reads(folder, exons, libraries, **options):
    rows = [
        (f'"{name.replace(chr(34), 2 * chr(34))}"', inputs.write_bam(folder / f"{place}.bam", library))
        for place, (name, library) in enumerate(libraries.items())
    ]
    study = rnaduck.connect()
    annotation, sheet = inputs.write_gtf(folder / "genes.gtf", exons), inputs.write_sheet(folder / "sheet.csv", rows)
    study.load(annotation=annotation, samples=sheet, **options)
    return study


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    exons = [inputs.Exon("A", "chr1", 101, 400, "+"), inputs.Exon("B", "chr1", 1001, 1400, "-")]
    libraries = {
        name: inputs.Library(
            [record for at in range(4 * place + 4) for record in inputs.read(f"r{at}", 101 + at)]
            + inputs.read("x", 701)
        )
        for place, name in enumerate(SAMPLES)
    }
    with load_reads(tmp_path_factory.mktemp("reads"), exons, libraries, strand="forward") as study:
        yield study


def read_table(name):
    if name.endswith(".parquet"):
        return pl.read_parquet(name)
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return pl.DataFrame(rows, schema=header, orient="row", infer_schema_length=None)
    table = pl.read_csv(name, separator="," if ".csv" in name else "\t", infer_schema_length=None)
    return table.rename(lambda heading: heading.replace('""', '"'))  # Polars undoes this in cells, but not in headings.


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.csv.gz", "m.parquet", "m.xlsx"])
def test_the_matrix_is_the_one_that_was_loaded(study, counts, name):
    assert export(study, "counts", name, verbatim=name != "m.xlsx") == [Path(name)]
    matrix = read_table(name)
    assert matrix.columns == ["gene_id", *SAMPLES]
    assert matrix["gene_id"].to_list() == GENES
    assert set(matrix.dtypes[1:]) == {pl.Int64}
    assert (matrix[:, 1:].to_numpy() == counts).all()


def test_scaled_matrices(study, counts):
    rates = counts / np.arange(500, 500 + len(GENES))[:, None]
    logs = np.log(counts[counts.all(axis=1)])
    size_factors = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    for what, options, expected in [
        ("cpm", {}, 1e6 * counts / counts.sum(axis=0)),
        ("fpkm", {}, 1e9 * rates / counts.sum(axis=0)),
        ("TPM", {}, 1e6 * rates / rates.sum(axis=0)),
        ("normalized", {"method": "deseq2"}, counts / size_factors),
        ("SELECT * REPLACE (count / 3 AS count) FROM counts ORDER BY random();", {"wide": "count"}, counts / 3),
    ]:
        export(study, what, "m.tsv", verbatim=True, **options)
        np.testing.assert_allclose(read_table("m.tsv")[:, 1:].to_numpy(), expected, rtol=1e-12)


def test_chosen_samples_names_and_long_rows(study, counts):
    export(study, "counts", "m.csv", sample=["007", "a'b\"c"], gene_names=True, verbatim=True)
    assert read_table("m.csv").row(0, named=True) == {
        "gene_id": "=1+1", "gene_name": "n=1+1", "007": counts[0, 5], "a'b\"c": counts[0, 2]
    }  # fmt: skip
    export(study, "counts", "m.parquet", sample="a; DROP TABLE", long=True)
    assert sorted(read_table("m.parquet").rows()) == sorted(
        zip([SAMPLES[3]] * len(GENES), GENES, counts[:, 3], strict=True)
    )


def test_a_matrix_of_exons_with_gaps_and_samples_that_differ_in_case(study):
    rows = "('a', 'g1', 'E2', 1), ('A', 'g1', 'E1', 2), ('a', 'g1', 'E1', 3), ('A', 'new', 'E1', 4)"
    export(study, f"FROM (VALUES {rows}) AS t (sample_id, gene_id, exon_id, n)", "m.csv", wide="n")
    assert Path("m.csv").read_text() == "gene_id,exon_id,A,a\ng1,E1,2,3\ng1,E2,,1\nnew,E1,4,\n"


def test_a_spreadsheet_holds_no_formula_or_link(study):
    export(study, "counts", "m.xlsx", gene_names=True)
    sheet = openpyxl.load_workbook("m.xlsx").active
    assert {(cell.data_type, cell.hyperlink) for cell in (*sheet[1], *sheet["A"], *sheet["B"])} == {("s", None)}


def test_values_of_every_type(study):
    query = """SELECT NULL::INT AS missing, '' AS empty, e'a\\n"b"' AS lines, true AS truth, 'inf'::DOUBLE AS endless,
        1234567890123456789 AS long, sum(1) AS total, 1.5 AS decimal, DATE '2020-01-02' AS day, MAP {'a': [1]} AS map"""
    rest = (1, 1.5, "2020-01-02", '{"a":[1]}')
    export(study, query, "t.csv")
    assert read_table("t.csv").rows() == [(None, "", 'a\n"b"', True, np.inf, 1234567890123456789, *rest)]
    export(study, query, "t.xlsx")
    assert read_table("t.xlsx").rows() == [(None, "", 'a\n"b"', True, "inf", "1234567890123456789", *rest)]
    export(study, "FROM samples LIMIT 0", "t.csv")
    assert Path("t.csv").read_text() == "sample_id,condition,pair,mg/kg\n"


def test_anndata(study, counts):
    with pytest.warns(rnaduck.RnaduckWarning, match="'mg/kg' is stored as 'mg_kg'"):
        export(study, "anndata", "m.h5ad")
    data = anndata.read_h5ad("m.h5ad")
    assert data.X.dtype == np.int64
    assert (counts.T == data.X).all()
    assert (list(data.obs_names), list(data.var_names)) == (SAMPLES, GENES)
    assert list(data.obs["condition"]) == CONDITIONS
    assert list(data.obs["mg_kg"].fillna(0)) == [1, 0, 3, 4, 5, 6]
    assert list(data.var["gene_name"]) == [f"n{gene}" for gene in GENES]
    stored = study.sql("FROM de_results").pl()
    assert list(data.uns["de_results"]["gene_id"]) == stored["gene_id"].to_list()
    np.testing.assert_array_equal(data.uns["de_results"]["padj"], stored["padj"].to_numpy())


IN_R = """
suppressMessages({library(DESeq2); library(edgeR)})
read <- function(name) read.table(name, header = TRUE, sep = "\\t", row.names = 1, check.names = FALSE)
counts <- read("counts.tsv"); samples <- read("samples.tsv")
stopifnot(identical(colnames(counts), rownames(samples)))
agree <- function(name, theirs) {
  ours <- read(name); theirs <- as.data.frame(theirs)
  stopifnot(identical(colnames(ours), colnames(theirs)), setequal(rownames(ours), rownames(theirs)))
  stopifnot(if (name == "deseq2.tsv") identical(rownames(ours), rownames(counts)) else !is.unsorted(ours$PValue))
  stopifnot(all.equal(ours, theirs[rownames(ours), ], tolerance = 1e-3, check.attributes = FALSE))
}
agree("deseq2.tsv", results(DESeq(DESeqDataSetFromMatrix(counts, samples, ~ pair + condition), quiet = TRUE)))
prepare <- function(design) {
  y <- DGEList(counts, group = samples$condition)
  estimateDisp(calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE]), design)
}
design <- model.matrix(~ pair + condition, samples); y <- prepare(design)
agree("edger_ql.tsv", topTags(glmQLFTest(glmQLFit(y, design)), n = Inf))
agree("edger_lrt.tsv", topTags(glmLRT(glmFit(y, design)), n = Inf))
agree("edger_exact.tsv", topTags(exactTest(prepare(NULL)), n = Inf))
"""


def test_r_reads_the_matrix_and_gets_the_exported_results(study, peer):
    for what in ("counts", "samples", "deseq2"):
        export(study, what, f"{what}.tsv", verbatim=True)
    export(study, "edger", "edger_ql.tsv", verbatim=True)
    export(study, "edger", "edger_lrt.tsv", method="edger_lrt", compare="treated:control", verbatim=True)
    export(study, "edger", "edger_exact.tsv", method="edger_exact", design="~ condition", verbatim=True)
    Path("check.R").write_text(IN_R)
    done = subprocess.run([peer("Rscript"), "check.R"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_comparison_that_was_not_stored_is_fitted_with_the_stored_design(study):
    export(study, "deseq2", "stored.csv", verbatim=True)
    export(study, "deseq2", "turned.csv", compare="control:treated", gene_names=True, verbatim=True)
    stored, turned = read_table("stored.csv"), read_table("turned.csv")
    assert turned.columns == ["gene_id", "gene_name", "baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"]
    assert turned["gene_id"].to_list() == GENES
    np.testing.assert_allclose(turned["stat"], -stored["stat"], atol=1e-4)


def depths_of_bedgraph(name):
    depths = {chrom: np.zeros(length) for chrom, length in inputs.CONTIGS.items()}
    text = gzip.decompress(Path(name).read_bytes()).decode() if name.endswith(".gz") else Path(name).read_text()
    runs = [
        (chrom, int(start), int(end), float(depth)) for chrom, start, end, depth in map(str.split, text.splitlines())
    ]
    assert runs == sorted(runs)
    for chrom, start, end, depth in runs:
        assert start < end
        assert not depths[chrom][start:end].any()
        depths[chrom][start:end] = depth
    return np.concatenate([*depths.values()])


def depths_of_bigwig(name):
    with pybigtools.open(name) as track:
        known = track.chroms()
        assert known.items() <= inputs.CONTIGS.items()
        chroms = inputs.CONTIGS.items()
        return np.concatenate([track.values(c, fillna=0) if c in known else np.zeros(n) for c, n in chroms])


def depths_by_samtools(samtools, bam, condition):
    def call(*arguments, given=None):
        return subprocess.run([samtools, *arguments], input=given, capture_output=True, check=True).stdout

    chosen = call("sort", "-u", "-", given=call("view", "-u", "-e", condition, bam))
    depths = {chrom: np.zeros(length) for chrom, length in inputs.CONTIGS.items()}
    for line in call("depth", "-g", "DUP,QCFAIL", "-G", "SUPPLEMENTARY", "-", given=chosen).decode().splitlines():
        chrom, position, depth = line.split()
        depths[chrom][int(position) - 1] = int(depth)
    return np.concatenate([*depths.values()])


@pytest.mark.parametrize("seed", range(3))
def test_tracks_of_random_reads(tmp_path, peer, seed):
    exons, libraries = inputs.random_study(seed)
    with load_reads(tmp_path, exons, {"s": libraries[seed]}, strand="reverse") as study:
        on_plus = "(flag.paired && flag.read2 && !flag.reverse) || (!(flag.paired && flag.read2) && flag.reverse)"
        cases = [({}, "1"), ({"strand": "plus"}, on_plus), ({"strand": "minus"}, f"!({on_plus})")]
        for options, condition in cases:
            export(study, "bigwig", "t.bw", reads="all", **options)
            expected = depths_by_samtools(peer("samtools"), "0.bam", condition)
            assert expected.any()
            assert (depths_of_bigwig("t.bw") == expected).all()

        offsets = dict(zip(inputs.CONTIGS, np.cumsum([0, *inputs.CONTIGS.values()]), strict=False))
        expected = {strand: np.zeros(sum(inputs.CONTIGS.values())) for strand in ("plus", "minus")}
        for gene, start, stop, depth in study.sql("SELECT gene_id, start, stop, depth FROM coverage").fetchall():
            own = [exon for exon in exons if exon.gene == gene]
            is_minus = all(exon.strand == "-" for exon in own)
            bases = {offsets[exon.chrom] + base for exon in own for base in range(exon.start - 1, exon.stop)}
            expected["minus" if is_minus else "plus"][sorted(bases, reverse=is_minus)[start - 1 : stop]] += depth
        assert any(depths.any() for depths in expected.values())
        for strand, depths in [*expected.items(), (None, sum(expected.values()))]:
            export(study, "coverage", "t.bedGraph.gz", strand=strand)
            assert (depths_of_bedgraph("t.bedGraph.gz") == depths).all()


def test_which_reads_a_track_covers(tmp_path):
    exons = [inputs.Exon("A", "chr1", 101, 120, "-"), inputs.Exon("A", "chr1", 201, 300, "-")]
    records = [
        *inputs.read("spliced", 111, "10M80N10M"),
        *inputs.pair("overlapping", 251, 261),
        *inputs.read("intronic", 151),
        *inputs.read("twice", 401, NH=2),
        *inputs.read("twice", 501, NH=2, flag=inputs.SECONDARY),
        *inputs.read("overhanging", 49_991, chrom="chr2"),
    ]
    spliced, intronic, overhanging = ["chr1 110 120 1", "chr1 200 210 1"], "chr1 150 170 1", "chr2 49990 50000 1"
    unique = [*spliced, intronic, "chr1 250 260 1", "chr1 260 270 2", "chr1 270 280 1", overhanging]
    with load_reads(tmp_path, exons, {"s": inputs.Library(records)}, strand="none") as study:
        for options, lines in [
            ({}, [*spliced, "chr1 250 280 1"]),
            ({"per_million": True}, [line[:-1] + "500000" for line in (*spliced, "chr1 250 280 1")]),
            ({"strand": "plus"}, []),
            ({"reads": "unique"}, unique),
            ({"reads": "all"}, [*unique, "chr1 400 420 1"]),
        ]:
            export(study, "bedgraph", "t.bg", **options)
            export(study, "bigwig", "t.bw", **options)
            assert Path("t.bg").read_text().replace("\t", " ").splitlines() == sorted(lines)
            assert (depths_of_bigwig("t.bw") == depths_of_bedgraph("t.bg")).all()
        with pytest.raises(rnaduck.RnaduckError, match="'s' is unstranded"):
            export(study, "bigwig", "t.bw", reads="all", strand="plus")


def test_a_track_for_each_sample_stays_in_its_folder(aligned):
    Path("out").mkdir()
    written = export(aligned, "bigwig", "out/{sample}.bw")
    assert sorted(written) == sorted(Path("out").iterdir())
    assert [unquote(path.stem) for path in written] == SAMPLES
    assert all(re.fullmatch(r"[\w%][\w%.]*", path.name) for path in written)
    assert [depths_of_bigwig(str(path)).sum() for path in written] == [80, 160, 240, 320, 400, 480]


def test_samples_that_differ_in_case_get_files_that_differ_anywhere(tmp_path):
    libraries = {name: inputs.Library(inputs.read("r", 101)) for name in ("wt", "WT", "KO")}
    with load_reads(tmp_path, [inputs.Exon("A", "chr1", 101, 400, "+")], libraries, strand="none") as study:
        assert [path.name for path in export(study, "bedgraph", "{sample}.bg")] == ["wt.bg", "%57%54.bg", "KO.bg"]


def test_multiqc_shows_every_section_and_runs_no_name(aligned, peer):
    export(aligned, "multiqc", "content")
    export(aligned, "multiqc", "alone_mqc.json")
    assert Path("alone_mqc.json").read_text() == Path("content/rnaduck_qc_mqc.json").read_text()
    options = ["--strict", "--no-version-check", "--no-ai", "--no-megaqc-upload", "--module", "custom_content"]
    subprocess.run([peer("multiqc"), *options, "content"], check=True, capture_output=True)
    report = json.loads(Path("multiqc_data/multiqc_data.json").read_text())
    figures = report["report_saved_raw_data"]["multiqc_general_stats"]
    shares = {unquote(name): row["custom_content_rnaduck-assigned_share"] for name, row in figures.items()}
    assert shares == pytest.approx({name: 100 * (4 * n + 4) / (4 * n + 5) for n, name in enumerate(SAMPLES)})
    views = ["assignment_summary", "read_distribution", "biotype_counts", "gene_body_coverage"]
    assert {f"rnaduck_{view}_plot" for view in views} <= set(report["report_plot_data"])
    for line in report["report_plot_data"]["rnaduck_gene_body_coverage_plot"]["datasets"][0]["lines"]:
        assert [x for x, _ in line["pairs"]] == list(range(1, 101))
    assert not any("<" in path.read_text() for path in Path("content").iterdir())


def test_multiqc_content_of_a_matrix_has_what_needs_no_reads(study):
    assert [path.name for path in export(study, "multiqc", "content")] == [
        "rnaduck_qc_mqc.json",
        "rnaduck_biotype_counts_mqc.json",
    ]


@pytest.mark.parametrize(
    ("what", "output", "options", "message"),
    [
        ("counts", "old.csv", {}, r"take '=1\+1'.*formula.*xlsx.*--verbatim"),
        ("count", "old.csv", {}, "nothing called 'count'.*counts, cpm.*de_results"),
        ("DROP TABLE samples", "old.csv", {}, "Only one query that reads"),
        ("FROM samples; FROM genes", "old.csv", {}, "Only one query that reads"),
        ("counts", "old.dat", {}, r"old.dat names no format.*\.tsv"),
        ("counts", "no/old.csv", {}, "Cannot write no/old.csv"),
        ("counts", "old.xlsx.gz", {}, "has its own compression"),
        ("samples", "old.h5ad", {}, "samples cannot be written as h5ad"),
        ("counts", "old.csv", {"sample": "7"}, "no sample '7'"),
        ("counts", "old.csv", {"method": "tmm"}, "--method does not go with counts, which takes --sample"),
        ("genes", "old.csv", {"sample": "007"}, "needs a column sample_id"),
        ("genes", "old.csv", {"wide": "length"}, "needs 'sample_id'"),
        ("counts", "old.csv", {"long": True, "gene_names": True}, "is for a matrix"),
        ("expression", "old.csv", {"wide": "gene_id"}, "holds numbers"),
        ("FROM counts UNION ALL FROM counts", "old.csv", {"wide": "count"}, "several rows for one sample and gene"),
        ("FROM counts LIMIT 0", "old.csv", {"wide": "count"}, "has no rows"),
        ("FROM counts LIMIT 0", "old.csv", {"wide": "count", "sample": "007"}, "no values for '007'"),
        ("edger", "old.csv", {"method": "voom"}, "edgeR has no method 'voom'"),
        ("deseq2", "old.csv", {"compare": "x:control"}, "'x'"),
        ("bigwig", "old.bw", {"sample": "007"}, "needs reads"),
        ("multiqc", "old.json", {}, "Name it old_mqc.json"),
        ("FROM range(1048576)", "old.xlsx", {}, "at most 1,048,576 rows"),
        ("SELECT repeat('x', 40000)", "old.xlsx", {}, "over 32,767 characters"),
        ("SELECT if(range < 600000, 1, error('late')) FROM range(700000)", "old.csv", {}, "late"),
    ],
)
def test_a_refusal_leaves_the_old_file(study, what, output, options, message):
    old = Path(Path(output).name)
    old.write_text("old")
    with pytest.raises((rnaduck.RnaduckError, duckdb.Error), match=message):
        export(study, what, output, **options)
    assert {path: path.read_text() for path in Path().iterdir()} == {old: "old"}


def test_several_files_are_written_all_or_none(aligned):
    Path("007.bg").mkdir()
    with pytest.raises(rnaduck.RnaduckError, match="it is a folder"):
        export(aligned, "bedgraph", "{sample}.bg")
    with pytest.raises(rnaduck.RnaduckError, match="one sample, not 6"):
        export(aligned, "bedgraph", "all.bg")
    assert list(Path().iterdir()) == [Path("007.bg")]


@pytest.mark.parametrize("output", ["m.tsv", "m.xlsx", "m.parquet", "m.bw"])
def test_a_disk_that_fills_leaves_nothing(aligned, output):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    export(aligned, "coverage", output, sample="007")
    before = Path(output).read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(rnaduck.RnaduckError, match=r"too large|cut short"):
            export(aligned, "coverage", output, sample="007")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {output: before}


def test_a_missing_extra_is_named(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(rnaduck.RnaduckError, match=r"pip install 'rnaduck\[export\]'"):
        export(study, "samples", "s.xlsx")


def test_the_command_reads_a_study_and_writes_to_standard_output(path):
    shutil.copy(path, "copy.duckdb")
    done = CliRunner().invoke(commands, ["export", "copy.duckdb", "samples", "--sample", "007"])
    assert (done.exit_code, done.stdout) == (0, "sample_id\tcondition\tpair\tmg/kg\n007\ttreated\tc\t6\n")
    assert Path("copy.duckdb").read_bytes() == path.read_bytes()
