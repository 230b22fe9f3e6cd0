"""What the annotation reader makes of small files: the tables, each kind of quirk, and each refusal."""

import bz2
import gzip
import json
import os
import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import duckdb
import pytest

from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.annotation import read_annotation
from rnaduck.annotation.scanner import LINE_LIMIT
from rnaduck.annotation.text import BLOCK
from rnaduck.catalog import script

pytestmark = pytest.mark.filterwarnings("error::rnaduck.RnaduckWarning")
CASES = Path(__file__).parent / "cases"


def row(kind, start, stop, attributes, strand="+", chrom="chr1"):
    return f"{chrom}\tdemo\t{kind}\t{start}\t{stop}\t.\t{strand}\t.\t{attributes}\n"


GTF = (
    row("gene", 100, 900, 'gene_id "007"; gene_name "Bond"; gene_type "lncRNA"; level 2;')
    + row("transcript", 100, 900, 'gene_id "007"; transcript_id "t1"; transcript_name "B-1"; tag "a"; tag "b; c";')
    + row("exon", 100, 200, 'gene_id "007"; transcript_id "t1"; exon_number 1; exon_id "e1"; tag "a"; tag "b; c";')
    + row("CDS", 120, 200, 'gene_id "007"; transcript_id "t1";')
    + row("exon", 100000, 100009, 'gene_id "NA"; transcript_id "t3"; transcript_biotype "tRNA";', "-", "chr2")
    + row("exon", 800, 900, 'gene_id "007"; transcript_id "t1"; exon_number 2; exon_id "e2";')
    + row("exon", 150, 250, 'gene_id "007"; transcript_id "t2";')
)
SAF = "GeneID\tChr\tStart\tEnd\tStrand\na\tchr1\t1\t10\t+\nb\tchr2\t5\t9\t-\na\tchr1\t6\t20\t+\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "genes.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        annotation = read_annotation(path, **options)
        for table in (annotation.genes, annotation.transcripts, annotation.exons):
            table.validate(full=True)
        return annotation

    return write_and_read


def tuples(table, *columns):
    return list(zip(*(table[column].to_pylist() for column in columns or table.column_names), strict=True))


def tables(annotation):
    return [tuples(table) for table in (annotation.genes, annotation.transcripts, annotation.exons)]


def exons(annotation):
    genes = annotation.genes["gene_id"].to_pylist()
    return [(genes[key], start, stop) for key, start, stop in tuples(annotation.exons, "gene_key", "start", "stop")]


def test_the_tables(read):
    genes, transcripts, exon_rows = tables(read(GTF))
    assert genes == [
        (0, "007", "Bond", "lncRNA", "chr1", 100, 900, "+", 252, "level=2\t"),
        (1, "NA", None, None, "chr2", 100000, 100009, "-", 10, None),
    ]
    assert transcripts == [
        (0, 0, "t1", "B-1", None, "chr1", 100, 900, "+", 202, "tag=a\ttag=b; c\t"),
        (1, 1, "t3", None, "tRNA", "chr2", 100000, 100009, "-", 10, None),
        (2, 0, "t2", None, None, "chr1", 150, 250, "+", 101, None),
    ]
    assert exon_rows == [
        (0, 0, "chr1", 100, 200, "+", "e1", "exon_number=1\t"),
        (1, 1, "chr2", 100000, 100009, "-", None, None),
        (0, 0, "chr1", 800, 900, "+", "e2", "exon_number=2\t"),
        (0, 2, "chr1", 150, 250, "+", None, None),
    ]


def test_without_details(read):
    annotation = read(GTF, details=False)
    assert tuples(annotation.genes) == [(0, "007", 252), (1, "NA", 10)]
    assert annotation.exons.column_names == ["gene_key", "chrom", "start", "stop", "strand"]


def test_a_gene_on_two_chromosomes_is_as_long_as_both_and_lies_on_the_first(read):
    text = "".join(row("exon", start, 100, 'gene_id "g";', chrom=chrom) for chrom, start in (("X", 51), ("Y", 1)))
    assert tuples(read(text).genes, "chrom", "start", "stop", "length") == [("X", 51, 100, 150)]


def quoted_by_a_spreadsheet(text):
    return re.sub(r"(?m)[^\t\n]*$", lambda cell: cell[0] and '"' + cell[0].replace('"', '""') + '"', text)


def quoted_by_r(text):
    return re.sub(r"[^\t\n]*[^\t\n\d][^\t\n]*", lambda cell: '"' + cell[0].replace('"', '\\"') + '"', text)


SAVINGS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: b"".join(gzip.compress(text[at : at + 7].encode()) for at in range(0, len(text), 7)),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": lambda text: text.rstrip("\n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\t\t\t\t\n \n"),
    "comments": lambda text: "#!build 38\n" + text.replace("\n", "\n# note\n"),
    "long header": lambda text: "##sequence-region scaffold 1 1000\n" * (BLOCK // 20) + text,
    "title": lambda text: "Genes of release 2 of 2024\n\n" + text,
    "track line": lambda text: 'track name="genes" visibility=2\n' + text,
    "padded cells": lambda text: text.replace("\t", " \t "),
    "empty columns": lambda text: text.replace("\n", "\t\t\n"),
    "spreadsheet quotes": quoted_by_a_spreadsheet,
    "R quotes": quoted_by_r,
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [GTF, SAF], ids=["gtf", "saf"])
def test_ways_of_saving(read, text, saving):
    assert tables(read(SAVINGS[saving](text))) == tables(read(text))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (";\n", "\n"),
        (";\n", "; # checked\n"),
        ('"; ', '";'),
        ('"; ', '" ;  '),
        ('"', "'"),
        (' "', '\N{NO-BREAK SPACE}"'),
        ('"; ', '";\N{NO-BREAK SPACE}'),
        ('"007"', "007"),
        ("\texon\t", "\tEXON\t"),
        ("\t100000\t", "\t1e+05\t"),
        ("\t900\t", "\t900.0\t"),
        ("chr1\tdemo\tgene", "seqname\tsource\tfeature\tstart\tend\tscore\tstrand\tframe\tgroup\nchr1\tdemo\tgene"),
    ],
)
def test_ways_of_writing_gtf(read, old, new):
    assert old in GTF
    assert tables(read(GTF.replace(old, new))) == tables(read(GTF))


@pytest.mark.parametrize(
    "text",
    [
        SAF.partition("\n")[2],
        SAF.replace("\t", ","),
        SAF.replace("\t", ";"),
        SAF.replace("GeneID\tChr", "gene_id\tCHR"),
        re.sub(r"(?m)^(\w+)\t(.*)", r"note\t\2\t\1", SAF),
    ],
)
def test_ways_of_writing_saf(read, text):
    annotation = read(text, format="saf")
    assert exons(annotation) == [("a", 1, 10), ("b", 5, 9), ("a", 6, 20)]
    assert tuples(annotation.transcripts, "transcript_id", "length") == [("a", 20), ("b", 5)]


@pytest.mark.parametrize("details", [True, False])
@pytest.mark.parametrize("case", sorted(CASES.glob("g[tf]f*")), ids=lambda case: case.name)
def test_the_cases_have_their_genes(case, details):
    answer, path = json.loads((case / "case.json").read_text()), next(case.glob("genes.*"))
    if "error_mentions" in answer:
        with pytest.raises(RnaduckError, match=".*".join(answer["error_mentions"])):
            read_annotation(path, details=details)
    else:
        with warnings.catch_warnings(action="ignore"):
            genes = read_annotation(path, details=details).genes
        assert genes["gene_id"].to_pylist() == list(answer["counts"])


def test_an_exon_of_two_parents_is_in_both_transcripts_but_one_feature():
    path = CASES / "gff3_parent_chain" / "genes.gff3"
    assert tuples(read_annotation(path).transcripts, "transcript_id", "length") == [
        ("t1", 100),
        ("t2", 200),
        ("t3", 400),
    ]
    assert exons(read_annotation(path, details=False)) == [
        ("alpha", 1001, 1100),
        ("alpha", 1301, 1400),
        ("beta;1", 3001, 3400),
    ]


def test_gff3_links(read):
    text = (
        row("gene", 1, 9, "ID=gene:a;gene_id=a;Name=100%25%09%zz")
        + row("mRNA", 1, 9, "ID=rna0;Parent=gene:a")
        + row("exon", 1, 9, "Parent=rna0")
        + row("gene", 11, 19, "ID=b%2Cc")
        + row("mRNA", 11, 19, "ID=rna0;Parent=b%2Cc")
        + row("exon", 11, 19, "Parent=rna0")
        + row("pseudogene", 21, 29, "ID=d")
        + row("exon", 21, 29, "Parent=d")
        + row("transcript", 31, 39, "ID=t;geneID=e")
        + row("exon", 31, 39, "Parent=t")
        + row("gene", 41, 49, "ID=f")
        + row("mRNA", 41, 49, "ID=f;Parent=f")
        + row("exon", 41, 49, "Parent=f")
        + "##FASTA\n>chr1\nACGT\n##gff-version 3\n"
        + row("operon", 51, 59, "ID=operon")
        + row("gene", 51, 59, "ID=g;Parent=operon")
        + row("pseudogene", 51, 59, "ID=g-RA;Parent=g")
        + row("exon", 51, 59, "Parent=g-RA")
    )
    annotation = read(text)
    assert annotation.genes["gene_id"].to_pylist() == ["a", "b,c", "d", "e", "f", "g"]
    assert annotation.transcripts["transcript_id"].to_pylist() == ["rna0", "rna0", "d", "t", "f", "g-RA"]
    assert annotation.genes["gene_name"][0].as_py() == "100%%09%zz"


def test_a_parent_without_a_row_stands_for_the_gene(read):
    with pytest.warns(RnaduckWarning, match="line 1: no row has the ID 'p'"):
        annotation = read(row("exon", 1, 9, "ID=e1;Parent=p") + row("exon", 21, 29, "ID=e2;Parent=p"))
    assert exons(annotation) == [("p", 1, 9), ("p", 21, 29)]


def test_bacterial_genes_count_on_what_they_have(read):
    shared = 'transcript_id "unknown_transcript_1";'
    text = (
        row("gene", 1, 500, 'gene_id "trn";')
        + row("exon", 1, 75, f'gene_id "trn"; {shared}')
        + row("CDS", 101, 197, f'gene_id "dnaA"; {shared}')
        + row("stop_codon", 198, 200, f'gene_id "dnaA"; {shared}')
        + row("rRNA", 301, 400, "ID=rrs")
        + row("gene", 501, 600, 'gene_id "pseudo"; transcript_id "";')
    )
    with pytest.warns(RnaduckWarning) as caught:
        annotation = read(text)
    assert tuples(annotation.genes, "gene_id", "length") == [("trn", 75), ("dnaA", 100), ("rrs", 100), ("pseudo", 100)]
    assert ["CDS: dnaA" in str(caught[0].message), "whole span" in str(caught[1].message)] == [True, True]
    assert exons(read(text, feature_type="exon")) == [("trn", 1, 75)]


def test_grouping_by_another_attribute_does_not_bring_in_the_cds(read):
    text = row("mRNA", 1, 9, "ID=t") + row("CDS", 2, 7, "ID=c;Parent=t") + row("exon", 1, 9, "ID=e;Parent=t")
    assert exons(read(text, gene_attribute="ID")) == [("e", 1, 9)]


def test_a_bare_gene_among_genes_with_exons_is_left_out(read):
    with pytest.warns(RnaduckWarning, match="left out: bare"):
        assert tables(read(GTF + row("gene", 1, 5000, 'gene_id "bare";'))) == tables(read(GTF))


def test_features_without_a_gene_are_left_out():
    with pytest.warns(RnaduckWarning, match="line 3: .*gene_id"):
        assert len(read_annotation(CASES / "gtf_empty_gene_id" / "genes.gtf").exons) == 2


def test_a_start_of_zero(read):
    with pytest.warns(RnaduckWarning, match="line 2: a start of 0"):
        assert tables(read(SAF.replace("\t1\t10", "\t0\t10"))) == tables(read(SAF))


def test_an_unknown_strand_is_none(read):
    assert read(row("exon", 1, 9, 'gene_id "g";', "?")).exons["strand"].to_pylist() == ["."]


def test_text_that_is_not_utf8_stays_distinct(read):
    text = row("exon", 1, 9, 'gene_id "é";').encode() + row("exon", 11, 19, 'gene_id "è";').encode("latin-1")
    assert read(text).genes["gene_id"].to_pylist() == ["é", "\\xe8"]


@pytest.mark.parametrize("details", [True, False])
def test_featurecounts_options(read, details):
    assert exons(read(GTF, feature_type="CDS,gene", details=details)) == [("007", 100, 900), ("007", 120, 200)]
    by_transcript = read(GTF, gene_attribute="transcript_id", details=details)
    assert by_transcript.genes["gene_id"].to_pylist() == ["t1", "t3", "t2"]
    extras = read(GTF, extra_attributes=["tag", "gene_name", "absent"], details=details).exons
    assert tuples(extras, "tag", "gene_name", "absent") == [
        ("b; c", "Bond", None),
        (None, None, None),
        ("b; c", "Bond", None),
        (None, "Bond", None),
    ]


@pytest.mark.parametrize(
    ("names", "second_start", "warns"),
    [(("a.1", "a.2"), 1, True), (("YAL1", "YAL2"), 50, False), (("NM_1", "NM_2"), 50, True)],
)
def test_genes_that_are_transcripts(read, names, second_start, warns):
    text = "".join(
        row("exon", start, start + 9, f'gene_id "{name}"; transcript_id "{name}";')
        for name, start in zip(names, (1, second_start), strict=True)
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        read(text, details=False)
    assert ["are transcripts" in str(warning.message) for warning in caught] == [True] * warns


LONG_LINE = row("exon", 1, 9, f'gene_id "g"; note "{"x" * LINE_LIMIT}";')
REFUSALS = {
    "empty": ("", {}, "does not begin with rows"),
    "fasta": (">chr1\n" + "ACGT\n" * 50, {}, "does not begin with rows"),
    "bed": ("chr1\t0\t100\tg\t0\t+\n", {}, "line 1: .*convert BED"),
    "spaces": (GTF.replace("\t", " "), {}, "line 1: .*tabs"),
    "spaces in the first row": (GTF.replace("\t", " ", 8), {}, "line 1: .*tabs"),
    "spaces in a later row": (GTF + GTF.replace("\t", " "), {}, "line 8: the line has 1 of the 9 columns"),
    "cut in a column": (GTF + "chr1\tdemo\tex", {}, "line 8: .*cut short"),
    "cut in an id": (GTF + row("exon", 1, 9, 'gene_id "00'), {}, "line 8: the quote after gene_id"),
    "cut gzip": (gzip.compress(GTF.encode())[:-9], {}, "cut short or damaged"),
    "bzip2": (bz2.compress(GTF.encode() * 9), {}, "not text"),
    "utf-16": (GTF.encode("utf-16"), {}, "UTF-8"),
    "word for a position": (GTF.replace("\t800\t", "\tNA\t"), {}, "line 6: the start is 'NA'"),
    "thousands": (GTF.replace("\t100000\t", "\t100.000\t"), {}, "line 5: the start is '100.000'"),
    "huge position": (GTF.replace("100009", "3000000000"), {}, "line 5: the end is '3000000000'"),
    "strand": (GTF.replace("\t-\t", "\t-1\t"), {}, "line 5: the strand is '-1'"),
    "strand in the first row": (row("exon", 1, 9, "ID=a", "plus") + GTF, {}, "line 1: the strand is 'plus'"),
    "no chromosome": (GTF.replace("chr2", ""), {}, "line 5: the chromosome"),
    "line numbers with CRLF": (("#\n" + SAF + "c\tchr1\t9\t1\t+\n").replace("\n", "\r\n"), {}, "line 6: "),
    "long first line": (LONG_LINE, {}, "line 1: .*1,048,576 bytes"),
    "long line": (GTF + LONG_LINE, {}, "line 8: .*1,048,576 bytes"),
    "circle": (
        row("exon", 1, 9, "Parent=a") + row("mRNA", 1, 9, "ID=a;Parent=b") + row("mRNA", 1, 9, "ID=b;Parent=a"),
        {},
        "line 1: .*circle",
    ),
    "absent type": (GTF, {"feature_type": "exons"}, "no exons rows"),
    "absent attribute": (GTF, {"gene_attribute": "symbol"}, "line 3: .*symbol"),
    "other format": (GTF, {"format": "SAF"}, "not SAF"),
    "headings alone": (SAF.partition("\n")[0], {}, "no rows"),
}


@pytest.mark.parametrize("details", [True, False])
@pytest.mark.parametrize("refusal", REFUSALS)
def test_refusals_name_the_file_and_the_cause(read, refusal, details):
    content, options, message = REFUSALS[refusal]
    with pytest.raises(RnaduckError, match=rf"genes\.txt.*{message}"):
        read(content, details=details, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(RnaduckError, match=r"absent\.gtf.*No such file"):
        read_annotation(tmp_path / "absent.gtf")


def test_a_line_just_within_the_limit(read):
    parents = ",".join(["t"] * (LINE_LIMIT // 2 - 30))
    text = row("mRNA", 1, 9, "ID=t;gene_id=g") + row("exon", 1, 9, f"Parent={parents}")
    assert exons(read(text, details=False)) == [("g", 1, 9)]


def test_a_pipe_gives_the_files_tables_and_checksum(read, tmp_path):
    content, pipe = gzip.compress(GTF.encode()), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    assert read_annotation(pipe) == read(content)
    assert read(GTF).checksum != read(GTF.replace("Bond", "Bind")).checksum


def test_attributes_as_a_map():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    connection.execute("CREATE SCHEMA _rna")
    connection.execute(script("annotation/attribute_map"))
    for pairs, expected in [("tag=a\tnote=x=y\ttag=b; c\t", {"tag": "a,b; c", "note": "x=y"}), (None, {})]:
        assert connection.execute("SELECT _rna.attribute_map(?::VARCHAR)", [pairs]).fetchall() == [(expected,)]


def test_pandas_is_not_imported():
    path = CASES / "gff3_parent_chain" / "genes.gff3"
    code = f"import sys, rnaduck.annotation as a; a.read_annotation({str(path)!r}); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
