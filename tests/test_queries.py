"""Questions without the BAM: count_genes, fragments_of and overlap_join."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import rnaduck
from tests import inputs
from tests.inputs import DUPLICATE, REVERSE, SECONDARY, Exon, Library, pair, read, write_bam, write_gtf

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

EXONS = [
    Exon("left", "chr1", 100, 300, "+"),
    Exon("right", "chr1", 280, 500, "+"),
    Exon("far", "chr2", 100, 300, "-"),
]
RECORDS = [
    *read("plain", 110, NH=1),
    *read("backwards", 110, flag=REVERSE, NH=1),
    *read("doubtful", 120, mapq=3, NH=1),
    *read("copied", 130, flag=DUPLICATE, NH=1),
    *read("spliced", 140, "10M50N10M", NH=1),
    *read("between", 281, NH=1),
    *pair("voted", 281, 400, NH=1),
    *pair("chimera", 150, 9000, chrom=("chr1", "chr2"), NH=1),
    *read("twice", 160, NH=2),
    *read("twice", 160, chrom="chr2", flag=SECONDARY, NH=2),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    with rnaduck.connect(folder / "study.duckdb") as study:
        bam = write_bam(folder / "s.bam", Library(RECORDS))
        study.load(bam, annotation=write_gtf(folder / "genes.gtf", EXONS), strand="forward", keep="names")
    return folder / "study.duckdb"


@pytest.fixture(scope="module")
def study(path):
    with rnaduck.connect(path, read_only=True) as study:
        yield study


@pytest.mark.parametrize(
    ("arguments", "left", "right", "far"),
    [
        ("", 5, 1, 0),
        ("strand := 'none'", 6, 1, 0),
        ("strand := 2", 1, 0, 0),
        ("min_mapq := 10", 4, 1, 0),
        ("duplicates := false", 4, 1, 0),
        ("chimeras := false", 4, 1, 0),
        ("singletons := false", 1, 1, 0),
        ("spliced := true", 1, 0, 0),
        ("spliced := false", 4, 1, 0),
        ("overlap := 'union'", 5, 0, 0),
        ("overlap := 'all'", 7, 2, 0),
        ("overlap := 'fraction'", 6, 1, 0),
        ("multi := 'all', strand := 'none'", 7, 1, 1),
        ("multi := 'primary', strand := 'none'", 7, 1, 0),
        ("multi := 'fraction', strand := 'NONE'", 6.5, 1, 0.5),
    ],
)
def test_count_genes(study, arguments, left, right, far):
    found = dict(study.sql(f"SELECT gene_id, count FROM count_genes({arguments})").fetchall())
    assert found == {"left": left, "right": right, "far": far}


@pytest.mark.parametrize("argument", ["strand", "multi", "overlap"])
def test_count_genes_refuses_other_words(study, argument):
    with pytest.raises(duckdb.Error, match=f"{argument} must be"):
        study.sql(f"FROM count_genes({argument} := 'x''); DROP TABLE samples; --')").fetchall()


@pytest.mark.parametrize("seed", range(2))
def test_defaults_give_counts_and_fragments_explain_them(tmp_path, seed):
    exons, libraries = inputs.random_study(seed)
    with rnaduck.connect() as study:
        files = [write_bam(tmp_path / f"{number}.bam", library) for number, library in enumerate(libraries)]
        study.load(files, annotation=write_gtf(tmp_path / "genes.gtf", exons))
        counts = study.sql("FROM counts ORDER BY ALL").fetchall()
        assert study.sql("FROM count_genes() ORDER BY ALL").fetchall() == counts
        gene = max(counts, key=lambda row: row[2])[1]
        fragments = study.sql(
            "SELECT sample_id, read_id, counted, reason FROM fragments_of(?)", params=[gene]
        ).fetchall()
    assert len({row[:2] for row in fragments}) == len(fragments)
    assert all(reason for *_, reason in fragments)
    counted = Counter(sample for sample, _, is_counted, _ in fragments if is_counted)
    assert counted == {sample: count for sample, name, count in counts if name == gene and count}


def test_union_rule_equals_htseq_count(data, peer):
    folder = data / "reads/airway_chr1_10M"
    bam, annotation = folder / "SRR1039508.star.unsorted.bam", folder / "genes.gtf.gz"
    command = [peer("htseq-count"), "-q", "-s", "no", "-a", "0", "-m", "union", bam, annotation]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    wanted = {gene: int(count) for gene, count in map(str.split, lines) if not gene.startswith("__")}
    with rnaduck.connect() as study:
        study.load(bam, annotation=annotation)
        assert dict(study.sql("SELECT gene_id, count FROM count_genes(overlap := 'union')").fetchall()) == wanted
        assert dict(study.sql("SELECT gene_id, count FROM counts").fetchall()) != wanted


def test_fragments_of_gives_each_reason(study):
    query = "SELECT DISTINCT name, status, other_genes FROM fragments_of('left') JOIN alignments USING (read_id)"
    assert {name: (status, others) for name, status, others in study.sql(query).fetchall()} == {
        **dict.fromkeys(["plain", "doubtful", "copied", "spliced", "chimera"], ("assigned", [])),
        "backwards": ("wrong_strand", []),
        "between": ("ambiguity", ["right"]),
        "voted": ("other_gene", ["right"]),
        "twice": ("multi_mapping", []),
    }


def test_fragments_of_names_what_is_missing(study, path):
    with pytest.raises(duckdb.Error, match="No gene has the id or name 'nothing'"):
        study.sql("FROM fragments_of('nothing')").fetchall()
    with rnaduck.connect() as bare, pytest.raises(duckdb.Error, match="--no-alignments"):
        bare.load(path.with_name("s.bam"), annotation=path.with_name("genes.gtf"), alignments=False)
        bare.sql("SELECT count(*) FROM fragments_of('left')").fetchall()


@pytest.mark.parametrize("seed", range(3))
def test_overlap_join_equals_the_quadratic_join(study, seed):
    rng = random.Random(seed)

    def intervals():
        starts = [rng.choice([rng.randint(1, 9000), 1023, 1024, 1025]) for _ in range(200)]
        return [
            {"id": number, "chrom": rng.choice("12"), "start": start, "stop": start + rng.choice([0, 1, 50, 5000])}
            for number, start in enumerate(starts)
        ]

    a, b = intervals(), intervals()
    frames = {"a": pa.Table.from_pylist(a), "b": pa.Table.from_pylist(b)}
    found = study.sql("SELECT a_id, b_id FROM overlap_join('a', 'b') ORDER BY ALL", **frames).fetchall()
    assert found == [
        (x["id"], y["id"])
        for x in a
        for y in b
        if x["chrom"] == y["chrom"] and x["start"] <= y["stop"] and y["start"] <= x["stop"]
    ]


def shell(*statements):
    command = [Path(sys.executable).with_name("duckdb"), "-json", "-c", ";".join(statements)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("call", "rows"), [("count_genes(study := 'it''s')", 3), ("fragments_of('far', study := 'it''s')", 1)]
)
def test_in_the_stock_shell_under_another_name(path, call, rows):
    answer = shell(f"""ATTACH '{path}' AS "it's" (READ_ONLY)""", f"""SELECT count(*) AS n FROM "it's".{call}""")
    assert json.loads(answer.stdout) == [{"n": rows}], answer.stderr


@pytest.mark.parametrize("call", ["count_genes()", "fragments_of('far')"])
def test_several_studies_are_not_guessed_among(path, tmp_path, call):
    (tmp_path / "copy.duckdb").write_bytes(path.read_bytes())
    attach = (f"ATTACH '{path}' AS one (READ_ONLY)", f"ATTACH '{tmp_path}/copy.duckdb' AS two", "USE one")
    assert "Several studies are attached (one, two)" in shell(*attach, f"FROM two.{call}").stderr
