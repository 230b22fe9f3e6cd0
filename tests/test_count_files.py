import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pysam
import pytest

from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.sheets import Library
from rnaduck.tables.count_files import is_count_file, read_count_files

pytestmark = pytest.mark.filterwarnings("error")

SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
HTSEQ = "g\t1\nh\t2\n__no_feature\t50\n__alignment_not_unique\t60\n"


@pytest.fixture
def library(tmp_path):
    def library(sample, text, name="counts.txt", strand="auto"):
        path = tmp_path / str(len(list(tmp_path.iterdir()))) / name
        path.parent.mkdir()
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        assert is_count_file(path)
        return Library(sample, path, strand)

    return library


def star(forward, reverse):
    summary = "".join(f"N_{row}\t9\t900\t9\n" for row in ("unmapped", "multimapping", "noFeature", "ambiguous"))
    return f"{summary}g\t{forward + reverse}\t{forward}\t{reverse}\n"


def test_files_are_joined_by_gene_and_added_by_sample(library):
    featurecounts = "# Program:featureCounts v2\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n"
    matrix = read_count_files(
        [
            library("b", "g\tG\t1\nh\t\t2\n__no_feature\t\t9\n"),
            library("a", "h\t20\ng\t10\n", "counts.txt.gz"),
            library("b", HTSEQ),
            library("c", featurecounts + "g\t1\t1\t9\t+\t9\t5\nh\t1\t1\t9\t+\t9\t6\n"),
            library("d", "gene,count\ng,7\nh,8\n"),
            library("e", "\tx.bam\ng\t3\nh\t4\n"),
        ]
    )
    assert (matrix.gene_ids, matrix.gene_names, matrix.sample_ids) == (["g", "h"], ["G", None], list("bacde"))
    assert matrix.counts.tolist() == [[2, 10, 5, 7, 3], [4, 20, 6, 8, 4]]


@pytest.mark.parametrize(
    ("forward", "reverse", "strand", "count"), [(80, 20, "forward", 80), (3, 97, "reverse", 97), (55, 45, "none", 100)]
)
def test_star_column_follows_the_totals(library, forward, reverse, strand, count):
    matrix = read_count_files([library("s", star(forward, reverse))])
    assert (matrix.counts.tolist(), list(matrix.strands.values())) == ([[count]], [strand])


@pytest.mark.parametrize(
    ("forward", "declared", "count", "words"), [(79, "auto", 100, "neither"), (3, "forward", 3, "97% .* reverse")]
)
def test_a_doubtful_strand_is_announced(library, forward, declared, count, words):
    with pytest.warns(RnaduckWarning, match=words):
        assert read_count_files([library("s", star(forward, 100 - forward), strand=declared)]).counts == [[count]]


def test_salmon_equals_tximport(library, peer, tmp_path):
    rng = np.random.default_rng(4)
    genes = {f"t{row}": f"g{gene:03}" for row, gene in enumerate(np.sort(rng.integers(100, size=200)))}
    libraries = []
    for sample in "abc":
        lengths = rng.uniform(100, 3000, len(genes))
        reads = rng.exponential(50, len(genes)) * (rng.random(len(genes)) < 0.4)
        rows = zip(genes, lengths, reads / lengths / (reads / lengths).sum() * 1e6, reads, strict=True)
        text = "".join("{}.1|x|\t3200\t{:.3f}\t{:.6f}\t{:.3f}\n".format(*row) for row in rows)
        libraries.append(library(sample, SALMON + text, "quant.sf"))
    (tmp_path / "map").write_text("".join(f"{transcript}.1|x| {gene}\n" for transcript, gene in genes.items()))
    program = """
        x <- tximport::tximport(commandArgs(TRUE), "salmon", tx2gene = read.table("map"), dropInfReps = TRUE)
        write.table(cbind(x$counts, x$length), "out", row.names = FALSE, col.names = FALSE)"""
    if subprocess.run([peer("Rscript"), "-e", "library(tximport)"], capture_output=True).returncode:
        peer("the R package tximport")
    subprocess.run([peer("Rscript"), "-e", program, *(lib.path for lib in libraries)], cwd=tmp_path, check=True)
    matrix = read_count_files(libraries, genes)
    assert np.hstack([matrix.counts, matrix.effective_lengths]) == pytest.approx(np.loadtxt(tmp_path / "out"))


def test_salmon_genes_and_runs_of_one_sample(library):
    runs = ["g\t1\t100\t5\t10\nh\t1\t70\t0\t0\n", "g\t1\t400\t5\t40.5\nh\t1\t90\t0\t0\n"]
    matrix = read_count_files([library("s", SALMON + run, "quant.genes.sf") for run in runs])
    assert matrix.counts.tolist() == [[50.5], [0]]
    assert matrix.effective_lengths[:, 0] == pytest.approx([50.5 / (10 / 100 + 40.5 / 400), 80])


def test_transcripts_that_salmon_left_as_genes_join_their_gene(library):
    left = library("s", SALMON + "g\t1\t100\t5\t9\nt\t1\t100\t5\t1\n", "quant.genes.sf")
    assert read_count_files([left], {"t": "g"}).counts.tolist() == [[10]]


def test_transcripts_need_their_genes(library):
    libraries = [library("s", SALMON + "t\t1\t100\t5\t90\nu\t1\t100\t5\t10\n", "quant.sf")]
    with pytest.raises(RnaduckError, match="Give the annotation too"):
        read_count_files(libraries)
    with pytest.raises(RnaduckError, match=r"90\.0% of its reads"):
        read_count_files(libraries, {"u": "g"})
    with pytest.warns(RnaduckWarning, match="left out: u"):
        assert read_count_files(libraries, {"t": "g"}).counts.tolist() == [[90]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g\t1\n", "same genes; only one has h"),
        ("g\t1\nh\t2\ng\t3\n", "line 3: gene 'g' is a duplicate"),
        ("g\t1\nh\t\n", "line 2.*empty"),
        ("g\t1\t2\nh\t3\t4\n", "several columns"),
        (SALMON + "g\t1\t100\t5\t10\nh\t1\t70\t0\t0\n", "one program"),
    ],
)
def test_mistakes_are_named(library, text, message):
    with pytest.raises(RnaduckError, match=message):
        read_count_files([library("a", HTSEQ), library("b", text, "quant.genes.sf")])


def test_alignments_are_not_count_files(tmp_path):
    sams = sorted((Path(__file__).parent / "cases").glob("*/reads.sam"))
    with pysam.AlignmentFile(tmp_path / "x.bam", "wb", reference_names=["1"], reference_lengths=[9]):
        pass
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    (tmp_path / "bare.sam").write_text("r\t0\t1\t5\t60\t1M\t*\t0\t0\tA\t5\n")
    assert sams
    assert not any(map(is_count_file, [*sams, *tmp_path.iterdir()]))
