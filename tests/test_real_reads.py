"""Real alignments, against featureCounts and pysam."""

import gzip
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pysam
import pytest

import rnaduck
from tests import twin
from tests.inputs import THOROUGH, Exon

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

# The strand of each set of genome-aligned files, as its README gives it, and whether it is paired.
SETS = {
    "airway_8samples_chr1_11M": ("none", True),
    "airway_chr1_10M": ("none", True),
    "degnorm_chr21": ("none", True),
    "encode_12samples_abi1": ("reverse", True),
    "yeast_rap1_3v3": ("reverse", False),
}


def files_of(folder):
    [annotation] = folder.glob("*.gtf.gz")
    return annotation, sorted(path for path in folder.glob("*.bam") if "transcriptome" not in path.name)


@pytest.fixture(scope="module")
def studies(data):
    """`studies(name)` is that set, loaded once. Each sample has its file's whole name."""
    opened = {}

    def study_of(name):
        if name not in opened:
            annotation, paths = files_of(data / "reads" / name)
            sheet = pa.table({"sample": [path.name for path in paths], "bam": [str(path) for path in paths]})
            opened[name] = rnaduck.connect()
            opened[name].load(annotation=annotation, samples=sheet)
        return opened[name]

    yield study_of
    for study in opened.values():
        study.close()


def without_mate_numbers(path, folder):
    """featureCounts does not pair mates whose names end in .1 and .2."""
    with pysam.AlignmentFile(path) as old, pysam.AlignmentFile(folder / path.name, "wb", template=old) as new:
        for record in old:
            record.query_name = record.query_name[:-2]
            new.write(record)
    return folder / path.name


@pytest.mark.parametrize("name", SETS)
def test_counts_and_summary_equal_featurecounts(data, peer, studies, tmp_path, name):
    (strand, paired), (annotation, paths) = SETS[name], files_of(data / "reads" / name)
    if name == "degnorm_chr21":
        paths = [without_mate_numbers(path, tmp_path) for path in paths]
    flags = ["-s", "2" if strand == "reverse" else "0", *(["-p", "--countReadPairs"] if paired else [])]
    command = [peer("featureCounts"), "-T", "2", "-a", annotation, "-o", "out", *flags, *paths]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    def cells(file, skipped_lines, first_column):
        rows = [line.split("\t") for line in (tmp_path / file).read_text().splitlines()[skipped_lines:]]
        return {(path.name, row[0]): int(n) for row in rows for path, n in zip(paths, row[first_column:], strict=True)}

    study = studies(name)
    assert study.sql("SELECT DISTINCT strand, paired FROM libraries").fetchall() == [(strand, paired)]
    assert {(sample, gene): n for sample, gene, n in study.sql("FROM counts").fetchall()} == cells("out", 2, 6)
    ours = study.sql("SELECT sample_id, status, placements FROM assignment_summary WHERE fragments > 0").fetchall()
    theirs = cells("out.summary", 1, 1)
    assert {(sample, status.replace("_", "")): n for sample, status, n in ours} == {
        (sample, status.removeprefix("Unassigned_").lower()): n for (sample, status), n in theirs.items() if n
    }


@pytest.mark.parametrize("name", SETS)
def test_counts_lie_below_the_trapezoids_and_no_record_is_lost(studies, name):
    study = studies(name)
    ordered = "count <= a AND a <= b AND b <= centroid + 1e-6 AND centroid <= c + 1e-6 AND c <= d"
    both = "counts FULL JOIN trapezoids USING (sample_id, gene_id)"
    assert study.sql(f"SELECT DISTINCT {ordered} FROM {both}").fetchall() == [(True,)]
    totals = study.sql("SELECT sample_id, records, mapped_records FROM libraries ORDER BY ALL").fetchall()
    assert (
        totals
        == study.sql("""
        FROM (SELECT sample_id, sum(records) FROM assignment_summary GROUP BY ALL)
        JOIN (SELECT sample_id, count(*) FROM alignments GROUP BY ALL) USING (sample_id) ORDER BY ALL
    """).fetchall()
    )
    for path, records in study.sql("SELECT path, records FROM libraries").fetchall():
        assert records == int(pysam.view("-c", path))


def exons_of(annotation):
    with gzip.open(annotation, "rt") as lines:
        rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return [
        Exon(re.search(r'gene_id "([^"]*)"', row[8])[1], row[0], int(row[3]), int(row[4]), row[6])
        for row in rows
        if row[2] == "exon"
    ]


@pytest.mark.parametrize(
    "file",
    [
        "airway_8samples_chr1_11M/SRR1039520_subset.bam",
        "degnorm_chr21/SRR873822_chr21_9900000-10000000.bam",
        "encode_12samples_abi1/ENCFF871MPV.chr10_27035000_27050000.bam",
        *["yeast_rap1_3v3/SRR6357072.star.bam", "airway_chr1_10M/SRR1039509.star.bam"] * THOROUGH,
    ],
)
def test_every_table_equals_the_twin(data, studies, file):
    path = data / "reads" / file
    wanted = twin.expected([path], exons_of(files_of(path.parent)[0]))
    twin.assert_same(twin.stored(studies(path.parent.name), path.name)[path.name], wanted)


def test_sorted_and_unsorted_files_give_equal_tables(studies):
    study = studies("airway_chr1_10M")
    groups = (
        f"SELECT sample_id, list_sort(list(row({twin.ALIGNMENT_COLUMNS}))) FROM alignments GROUP BY sample_id, read_id"
    )
    rounded = "SELECT * REPLACE (round(centroid + 1e-9, 6) AS centroid) FROM trapezoids"
    for query in (
        "FROM counts",
        "FROM assignment_summary",
        "FROM coverage",
        "FROM exon_counts",
        "FROM junction_counts",
        rounded,
        groups,
    ):
        one, other = (
            study.sql(
                f"SELECT * EXCLUDE sample_id FROM ({query}) WHERE sample_id = '{name}' ORDER BY ALL"
            ).to_arrow_table()
            for name in ("SRR1039508.star.bam", "SRR1039508.star.unsorted.bam")
        )
        assert one.num_rows
        assert one.equals(other), query


def test_without_nh_places_are_counted_from_the_records(data):
    path = data / "reads" / "airway_chr1_10M" / "SRR1039508.bowtie2_k50.transcriptome.bam"
    places = Counter(record.query_name for record in twin.mapped(twin.records_of(path)) if record.is_read1)
    with rnaduck.connect() as study:
        study.load(path)
        reads = "SELECT min(nh) AS nh, max(nh) AS highest, count(*) AS records FROM alignments GROUP BY read_id"
        found = study.sql(f"SELECT nh, highest, records, count(*) FROM ({reads}) GROUP BY ALL").fetchall()
    assert sorted(found) == sorted((nh, nh, 2 * nh, reads) for nh, reads in Counter(places.values()).items())


@pytest.mark.parametrize(
    ("name", "folder", "reads", "shown"),
    [
        ("yeast", "yeast_rap1_3v3", "samples.tsv", "YAR071W+YHR215W"),
        ("transcripts", "airway_chr1_10M", "SRR1039508.bowtie2_k50.transcriptome.bam", "MTCO1P12  │"),
    ],
)
def test_the_example_of_paralogs(data, name, folder, reads, shown):
    script, folder = Path(__file__).parents[1] / "examples/paralogs/run.py", data / "reads" / folder
    done = subprocess.run([sys.executable, script, name, folder / "genes.gtf.gz", folder / reads], capture_output=True)
    assert shown in done.stdout.decode(), done.stderr
