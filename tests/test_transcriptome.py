"""Reads aligned to transcripts, by bowtie2, STAR or BLAST."""

import csv
import gzip
import subprocess
from collections import Counter, defaultdict

import duckdb
import numpy as np
import pysam
import pytest

import rnaduck
from rnaduck import RnaduckError
from tests import inputs
from tests.inputs import Exon, write_gtf

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

GENES = {"t1": "A", "t2": "A", "t3": "B", "t4": "C"}
MAP = "".join(f"{transcript}\t{gene}\n" for transcript, gene in GENES.items())
TRAPEZOIDS = "SELECT gene_id, a, b, c, d FROM trapezoids WHERE d > 0 ORDER BY ALL"


def write_sam(path, reads, names=str):
    """Each read is a text of hits: a transcript, with a minus sign for its other strand."""
    lines = [f"@SQ\tSN:{names(name)}\tLN:500" for name in [*GENES, "unknown"]]
    for number, hits in enumerate(reads):
        for n, hit in enumerate(hits.split()):
            flag = 256 * (n > 0) + 16 * hit.startswith("-")
            lines.append(f"r{number}\t{flag}\t{names(hit.lstrip('-'))}\t1\t1\t50M\t*\t0\t0\t*\t*")
    path.write_text("\n".join(lines) + "\n")
    return path


def written(path, text):
    path.write_text(text)
    return path


def answers(query, *files, **options):
    with rnaduck.connect() as study:
        study.load(*files, **options)
        return study.sql(query).fetchall()


@pytest.fixture
def sam(tmp_path):
    return write_sam(tmp_path / "s.sam", ["t1 t2", "t1", "t2 t3", "t3 -t4", "-t1 -t2", "t4 unknown"])


def test_isoforms_are_no_ambiguity_and_the_wrong_strand_is_no_rival(tmp_path, sam):
    options = {"transcript_map": written(tmp_path / "map.tsv", MAP), "strand": "forward"}
    assert answers(TRAPEZOIDS, sam, **options) == [("A", 2, 2, 3, 3), ("B", 1, 1, 2, 2), ("C", 0, 0, 1, 1)]
    assert answers("SELECT gene_id, count FROM counts ORDER BY ALL", sam, **options) == [("A", 2), ("B", 1), ("C", 0)]
    assert answers("SELECT * EXCLUDE sample_id FROM assignment_summary ORDER BY ALL", sam, **options) == [
        ("assigned", 3, 5, 5),
        ("multi_mapping", 2, 4, 4),
        ("no_features", 1, 2, 2),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "TXNAME,GENEID\r\n" + MAP.replace("\t", ",").replace("\n", "\r\n"),
        "\ufeffMy genes\n\nGene stable ID;Gene name;Transcript stable ID\n"
        + "".join(f"{g};x;{t}\n" for t, g in GENES.items()),
        "".join(f"{gene}\t{transcript}\n" for transcript, gene in GENES.items()),
        "".join(f"{transcript}\t{gene}\tname\n\n" for transcript, gene in GENES.items()) + "t1\tA\tname\n",
        MAP.replace("\t", " "),
    ],
)
def test_a_map_as_people_save_it(tmp_path, sam, text):
    clean = answers(TRAPEZOIDS, sam, transcript_map=written(tmp_path / "clean.tsv", MAP))
    assert answers(TRAPEZOIDS, sam, transcript_map=written(tmp_path / "map.txt", text)) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAP + "t1\tB\nt5\tB\n", "line 5: t1 already belongs to A"),
        ("t1\nt2\n", "two columns"),
        (MAP + "t5\t\n", "line 5"),
        ("x.1\tx\n", "no transcript or gene in common"),
    ],
)
def test_a_bad_map_is_refused(tmp_path, sam, text, cause):
    with pytest.raises(RnaduckError, match=cause):
        answers(TRAPEZOIDS, sam, transcript_map=written(tmp_path / "map.tsv", text))


@pytest.mark.parametrize("style", ["{}.7", "{}.7|gene.1|-|name|500|protein_coding|"])
def test_versions_and_gencodes_long_names_are_matched(tmp_path, style):
    path = write_sam(tmp_path / "s.sam", ["t1 t2", "t3"], style.format)
    found = answers(TRAPEZOIDS, path, transcript_map=written(tmp_path / "map.tsv", MAP))
    assert found == [("A", 1, 1, 1, 1), ("B", 1, 1, 1, 1)]


def test_the_first_transcript_tells_classes_apart_like_any_other(tmp_path):
    path = write_sam(tmp_path / "s.sam", ["t1 t3", "t3", "t3"])
    found = answers(TRAPEZOIDS, path, transcript_map=written(tmp_path / "map.tsv", MAP))
    assert found == [("A", 0, 0, 1, 1), ("B", 2, 2, 3, 3)]


@pytest.mark.parametrize(("options", "best", "distance"), [("", 0, 1), ("--mp 1,1", 0, 6), ("--local --ma 6", 50, 0)])
def test_the_cost_of_a_mismatch_is_read_from_the_command_line(tmp_path, options, best, distance):
    *header, first, second = write_sam(tmp_path / "s.sam", ["t1 t3"]).read_text().splitlines()
    lines = [
        *header,
        f"@PG\tID:bowtie2\tCL:bowtie2 {options}",
        f"{first}\tAS:i:{best}",
        f"{second}\tAS:i:{best - 6}",
        "",
    ]
    path, genes = written(tmp_path / "s.sam", "\n".join(lines)), written(tmp_path / "map.tsv", MAP)
    assert answers("SELECT max(distance) FROM read_hits", path, transcript_map=genes) == [(distance,)]


def test_a_map_that_comes_later_counts_the_stored_reads(tmp_path, sam):
    path = written(tmp_path / "map.tsv", MAP)
    with rnaduck.connect() as study:
        study.load(sam)
        study.load(transcript_map=path)
        study.load(write_sam(tmp_path / "later.sam", ["t4"]))
        assert study.sql(TRAPEZOIDS).fetchall() == sorted(
            [*answers(TRAPEZOIDS, sam, transcript_map=path), ("C", 1, 1, 1, 1)]
        )


@pytest.mark.parametrize(
    "relation", ["coverage", "exon_counts", "junction_counts", "count_genes()", "fragments_of('A')"]
)
def test_what_needs_a_genome_says_so(tmp_path, sam, relation):
    with pytest.raises(duckdb.Error, match="aligned to a genome"):
        answers(f"FROM {relation}", sam, transcript_map=written(tmp_path / "map.tsv", MAP))


def test_genomes_and_transcriptomes_are_not_mixed(tmp_path):
    on_genome = inputs.write_sam(tmp_path / "genome.sam", inputs.Library(inputs.read("r", 1011)))
    on_transcripts = write_sam(tmp_path / "transcripts.sam", ["t1"], lambda name: name.replace("t1", "A.t"))
    with rnaduck.connect() as study:
        study.load(on_genome, annotation=write_gtf(tmp_path / "genes.gtf", [Exon("A", "chr1", 1001, 1500, "+")]))
        with pytest.raises(RnaduckError, match="two studies"):
            study.load(on_transcripts)
        assert study.sql("FROM counts").fetchall() == [("genome", "A", 1)]


def tally(scores, genes, cost):
    """`scores` has each read's score on each transcript."""
    found = defaultdict(Counter)
    for by_transcript in scores.values():
        top = max(by_transcript.values())
        hits = {genes[name] for name in by_transcript}
        best = {genes[name] for name, score in by_transcript.items() if top - score <= cost / 2}
        for gene in hits:
            found[gene].update(a=len(hits) == 1, b=best == {gene}, c=gene in best, d=1)
    return sorted((gene, *(int(counts[letter]) for letter in "abcd")) for gene, counts in found.items())


@pytest.fixture(scope="module")
def airway(data):
    folder = data / "reads/airway_chr1_10M"
    with rnaduck.connect() as study:
        study.load(folder / "SRR1039508.bowtie2_k50.transcriptome.bam", annotation=folder / "genes.gtf.gz")
        yield folder, study, dict(study.sql("SELECT transcript_id, gene_id FROM transcripts").fetchall())


def test_real_bowtie2_alignments_equal_a_plain_tally(airway):
    folder, study, genes = airway
    scores = defaultdict(dict)
    with pysam.AlignmentFile(folder / "SRR1039508.bowtie2_k50.transcriptome.bam") as file:
        for record in filter(lambda record: record.is_mapped and record.is_read1, file):
            score, own = record.get_tag("AS") + record.get_tag("YS"), scores[record.query_name]
            own[record.reference_name] = max(score, own.get(record.reference_name, score))
    assert study.sql(TRAPEZOIDS).fetchall() == tally(scores, genes, 6)
    assert study.sql("SELECT reference, reported_hits, strand FROM libraries").fetchall() == [
        ("transcriptome", "all", "none")
    ]


def test_em_on_real_alignments_is_close_to_salmon(airway, peer, tmp_path):
    folder, study, genes = airway
    fasta = tmp_path / "transcripts.fa"
    fasta.write_bytes(gzip.decompress((folder / "transcripts.fa.gz").read_bytes()))
    bam = folder / "SRR1039508.bowtie2_k50.transcriptome.bam"
    command = [
        peer("salmon"),
        "--no-version-check",
        "quant",
        "-p",
        "2",
        "-l",
        "IU",
        "-t",
        fasta,
        "-a",
        bam,
        "-o",
        tmp_path,
    ]
    subprocess.run(command, check=True, capture_output=True)
    theirs = Counter()
    for row in csv.DictReader((tmp_path / "quant.sf").read_text().splitlines(), delimiter="\t"):
        theirs[genes[row["Name"]]] += float(row["NumReads"])
    pairs = np.array([(count, theirs[gene]) for _, gene, count in study.sql("FROM multiread_counts()").fetchall()])
    assert np.abs(np.diff(pairs)).sum() < 0.03 * pairs[:, 0].sum()


def blast_line(name, subject, bits, start=11, stop=60):
    return f"{name}\t{subject}\t100.000\t50\t0\t0\t1\t50\t{start}\t{stop}\t1e-20\t{bits}\n"


BLAST = (
    blast_line("tie", "t1", 93.5) + blast_line("tie", "t3", 91.6)
    + blast_line("worse", "t1", 88) + blast_line("worse", "t3", 93.5) + blast_line("worse", "t1", 40, 200, 230)
    + blast_line("pair/1", "t1", 93.5) + blast_line("pair/1", "t3", 93.5) + blast_line("pair/1", "t4", 99)
    + blast_line("pair/2", "t1", 93.5, 260, 211) + blast_line("pair/2", "t3", 88, 260, 211)
)  # fmt: skip


@pytest.mark.parametrize(
    "content",
    [
        BLAST.encode(),
        gzip.compress(BLAST.encode(), mtime=0),
        BLAST.replace("pair", "@HWI:1#0").encode(),
        BLAST.replace("\n", "\r\n").encode(),
        BLAST.replace("\n", "\t50\n").encode(),
        f"# BLASTN 2.12.0+\n# Query: tie\n{BLAST}# BLAST processed 4 queries\n".encode(),
    ],
)
def test_blast_hits_are_scored_by_the_best_bits_of_each_mate(tmp_path, content):
    (tmp_path / "s.tsv").write_bytes(content)
    found = answers(TRAPEZOIDS, tmp_path / "s.tsv", transcript_map=written(tmp_path / "map.tsv", MAP))
    assert found == [("A", 0, 1, 2, 3), ("B", 0, 1, 2, 3)]


@pytest.mark.parametrize("text", [BLAST[:-2], BLAST + "cut\tt1\t100.0\n", BLAST + blast_line("r", "t1", "many")])
def test_a_damaged_table_of_hits_is_refused(tmp_path, text):
    with pytest.raises(RnaduckError, match=r"s\.tsv cannot be read"):
        answers(TRAPEZOIDS, written(tmp_path / "s.tsv", text), transcript_map=written(tmp_path / "map.tsv", MAP))


def test_blast_against_a_genome_is_refused(tmp_path):
    with pytest.raises(RnaduckError, match="must be on transcripts"):
        answers(
            TRAPEZOIDS,
            written(tmp_path / "s.tsv", blast_line("r", "chr1", 90)),
            annotation=write_gtf(tmp_path / "genes.gtf", inputs.EXONS),
        )


def test_real_blast_hits_equal_a_plain_tally(airway, peer, tmp_path):
    folder, _, genes = airway
    (tmp_path / "transcripts.fa").write_bytes(gzip.decompress((folder / "transcripts.fa.gz").read_bytes()))
    with pysam.AlignmentFile(folder / "SRR1039508.star.unsorted.bam") as file:
        reads = [record for record in file if record.is_read1 and not record.is_secondary][:1500]
    written(
        tmp_path / "reads.fa", "".join(f">{record.query_name}\n{record.get_forward_sequence()}\n" for record in reads)
    )
    for command in (
        [peer("makeblastdb"), "-in", "transcripts.fa", "-dbtype", "nucl"],
        [peer("blastn"), "-db", "transcripts.fa", "-query", "reads.fa", "-outfmt", "6", "-out", "hits.tsv"],
    ):
        subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)
    scores = defaultdict(dict)
    for name, subject, *_, bits in map(str.split, (tmp_path / "hits.tsv").read_text().splitlines()):
        scores[name][subject] = max(float(bits), scores[name].get(subject, 0))
    assert answers(TRAPEZOIDS, tmp_path / "hits.tsv", annotation=folder / "genes.gtf.gz") == tally(scores, genes, 5.5)
