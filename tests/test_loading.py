"""What `load` adds, skips, replaces and refuses, and the study object around it."""

import datetime
import json
import zlib

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rnaduck
from rnaduck import RnaduckError, RnaduckWarning
from tests import twin
from tests.inputs import EXONS, Exon, Library, read, write_bam, write_gtf, write_sheet

pytestmark = pytest.mark.filterwarnings("ignore:.*strand is unclear")

FRAMES = [pa.table, pd.DataFrame, pl.DataFrame]


def write_reads(path, count):
    return write_bam(path, Library([read(f"r{n}", 1011 + n)[0] for n in range(count)]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder: a.bam with 1 read, b.bam with 2, c.bam with 3, and genes.gtf."""
    monkeypatch.chdir(tmp_path)
    for count, name in enumerate("abc", start=1):
        write_reads(tmp_path / f"{name}.bam", count)
    write_gtf(tmp_path / "genes.gtf", EXONS)
    return tmp_path


@pytest.fixture
def study():
    with rnaduck.connect() as study:
        yield study


def totals(study):
    return dict(study.sql("SELECT sample_id, sum(count) FROM counts GROUP BY ALL").fetchall())


def contents(study):
    tables = study.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
    return {table: study.sql(f"FROM {table}").fetchall() for (table,) in tables}


def test_samples_are_added_to_a_study_that_was_closed():
    with rnaduck.connect("study.duckdb") as study:
        study.load("a.bam", annotation="genes.gtf")
    with rnaduck.connect("study.duckdb") as study:
        study.load(["b.bam"])
    with rnaduck.connect("study.duckdb", read_only=True) as study:
        assert totals(study) == {"a": 1, "b": 2}


def test_a_study_that_is_open_for_reading_refuses_a_load():
    with rnaduck.connect("study.duckdb") as study:
        study.load(annotation="genes.gtf")
    with rnaduck.connect("study.duckdb", read_only=True) as study, pytest.raises(RnaduckError, match="read"):
        study.load("a.bam")


def test_a_repeated_load_changes_nothing_and_reads_only_what_is_new(study):
    study.load("a.bam", annotation="genes.gtf")
    before = contents(study)
    study.load("a.bam", annotation="genes.gtf")
    assert contents(study) == before
    study.load("a.bam", "b.bam", annotation="genes.gtf")
    assert totals(study) == {"a": 1, "b": 2}
    assert len(study.sql("FROM provenance").fetchall()) == len(before["main.provenance"]) + 1


def test_a_changed_sample_needs_replace_and_then_leaves_nothing_behind(study, folder):
    study.load("a.bam", "b.bam", annotation="genes.gtf")
    before = contents(study)
    with pytest.raises(RnaduckError, match=r"'a'.*--replace"):
        study.load("a.bam", strand="reverse")
    write_bam(folder / "a.bam", Library(read("x", 3011) + read("y", 3511, NH=2)))
    with pytest.raises(RnaduckError, match=r"'a'.*--replace"):
        study.load("c.bam", "a.bam")
    assert contents(study) == before
    study.load("a.bam", replace=True)
    assert twin.stored(study) == {name: twin.expected([f"{name}.bam"], EXONS) for name in "ab"}


def test_covariates_are_added_freely_and_changed_only_with_replace(study, folder):
    def load(header, *rows, **options):
        study.load(samples=write_sheet(folder / "samples.csv", rows, header), **options)

    load(
        ("sample", "bam", "condition"), ("007", "a.bam", "control"), ("NA", "b.bam", "treated"), annotation="genes.gtf"
    )
    load(("sample", "age"), ("NA", 61.5), ("007", 40))
    with pytest.raises(RnaduckError, match=r"'007'.*condition.*control.*treated.*--replace"):
        load(("sample", "condition"), ("007", "treated"))
    columns = "SELECT sample_id, condition, age FROM samples ORDER BY sample_id"
    assert study.sql(columns).fetchall() == [("007", "control", 40), ("NA", "treated", 61.5)]
    load(("sample", "condition"), ("007", "treated"), replace=True)
    assert study.sql(columns).fetchall() == [("007", "treated", 40), ("NA", "treated", 61.5)]
    assert totals(study) == {"007": 1, "NA": 2}


def test_replacing_reads_keeps_the_covariates(study):
    study.load(samples=pa.table({"sample": ["a"], "bam": ["b.bam"], "condition": ["control"]}), annotation="genes.gtf")
    study.load("a.bam", replace=True)
    assert (totals(study), study.sql("FROM samples").fetchall()) == ({"a": 1}, [("a", "control")])


def test_replicates_add_up_on_their_own_strands_and_a_repeated_file_is_read_once(study, folder):
    rows = [
        ("s", "a.bam", "forward"),
        ("s", "b.bam", "reverse"),
        ("s", "c.bam", "unstranded"),
        ("s", "a.bam", "forward"),
    ]
    sheet = write_sheet(folder / "samples.csv", rows, ("sample", "bam", "strandedness"))
    study.load(samples=sheet, annotation="genes.gtf")
    assert totals(study) == {"s": 1 + 0 + 3}
    assert study.sql("SELECT list(strand ORDER BY path) FROM libraries").fetchall() == [
        (["forward", "reverse", "none"],)
    ]


def test_without_alignments_all_else_is_there(study):
    study.load("b.bam", annotation="genes.gtf", alignments=False)
    study.load("a.bam")
    wanted = {name: twin.expected([f"{name}.bam"], EXONS) for name in "ab"}
    wanted["b"].reads.clear()
    assert twin.stored(study) == wanted
    assert dict(study.sql("SELECT sample_id, has_alignments FROM libraries").fetchall()) == {"a": True, "b": False}
    with pytest.raises(RnaduckError, match=r"'b'.*--replace"):
        study.load("b.bam")


def test_an_annotation_may_come_after_the_reads_or_be_changed(study, folder):
    with pytest.warns(RnaduckWarning, match="no annotation"):
        study.load("b.bam")
    study.load(annotation="genes.gtf")
    assert twin.stored(study) == {"b": twin.expected(["b.bam"], EXONS)}
    others = [Exon("new", "chr1", 1031, 1100, "-")]
    study.load("c.bam", annotation=write_gtf(folder / "new.gtf", others))
    assert twin.stored(study) == {name: twin.expected([f"{name}.bam"], others) for name in "bc"}


def test_a_sample_is_whole_or_absent_and_the_load_can_be_resumed(study, folder):
    whole = (folder / "c.bam").read_bytes()
    (folder / "c.bam").write_bytes(whole[:-1])
    sheet = write_sheet(folder / "samples.csv", [("s", "a.bam"), ("t", "b.bam"), ("t", "c.bam")])
    with pytest.raises(RnaduckError, match=r"c\.bam"):
        study.load(samples=sheet, annotation="genes.gtf")
    assert twin.stored(study) == {"s": twin.expected(["a.bam"], EXONS)}
    (folder / "c.bam").write_bytes(whole)
    study.load(samples=sheet, annotation="genes.gtf")
    assert twin.stored(study)["t"] == twin.expected(["b.bam", "c.bam"], EXONS)


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ([], {}, "nothing to load"),
        (["a.bam", "absent.bam"], {}, r"absent\.bam"),
        (["a.bam"], {"annotation": "absent.gtf"}, r"absent\.gtf"),
        (["a.bam"], {"aliases": "absent.csv"}, r"absent\.csv"),
        (["a.bam"], {"fasta": "absent.fa"}, r"absent\.fa"),
        (["a.bam"], {"strand": "sideways"}, "sideways.*forward"),
        (["a.bam"], {"memory": "plenty"}, "plenty.*GB"),
        (["a.bam"], {"threads": 0}, "threads"),
        ([], {"samples": pa.table({"sample": ["lonely"], "condition": ["x"]})}, "lonely"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(study, files, options, words):
    with pytest.raises(RnaduckError, match=words):
        study.load(*files, **options)
    assert contents(study) == {}


def test_loading_leaves_the_settings_of_the_connection_alone():
    settings = "SELECT name, value FROM duckdb_settings()"
    with rnaduck.connect("study.duckdb") as study:
        study.sql("SET memory_limit = '3GiB'; SET threads = 3")
        before = study.sql(settings).fetchall()
        study.load("a.bam", annotation="genes.gtf", threads=1, memory="200MB")
        assert study.sql(settings).fetchall() == before


def test_a_database_with_tables_of_the_same_names_is_left_alone(study):
    study.sql("CREATE VIEW Counts AS SELECT 'mine'")
    with pytest.raises(RnaduckError, match="Counts"):
        study.load("a.bam", annotation="genes.gtf")
    assert study.sql("FROM counts").fetchall() == [("mine",)]


def test_a_newer_format_is_refused():
    with rnaduck.connect("study.duckdb") as study:
        study.load(annotation="genes.gtf")
    with duckdb.connect("study.duckdb") as connection:
        connection.execute("UPDATE _rna.format SET version = 1000")
    for read_only in (False, True):
        with pytest.raises(RnaduckError, match=r"study\.duckdb.*1000.*Upgrade"):
            rnaduck.connect("study.duckdb", read_only=read_only)


def test_other_files_are_not_opened_as_studies(folder):
    before = (folder / "a.bam").read_bytes()
    with pytest.raises(RnaduckError, match=r"a\.bam"):
        rnaduck.connect("a.bam")
    assert (folder / "a.bam").read_bytes() == before
    with pytest.raises(RnaduckError, match=r"absent\.duckdb"):
        rnaduck.connect("absent.duckdb", read_only=True)


def test_provenance_has_time_version_parameters_and_checksums(study, folder):
    study.sql("SET TimeZone = 'Asia/Tokyo'")
    study.load("a.bam", annotation="genes.gtf", strand="forward")
    steps = study.sql("SELECT time, version, parameters, checksums FROM provenance ORDER BY time").fetchall()
    for (time, version, _, checksums), path in zip(steps, [folder / "genes.gtf", folder / "a.bam"], strict=True):
        assert abs(datetime.datetime.now(datetime.UTC) - time.replace(tzinfo=datetime.UTC)).total_seconds() < 600
        assert version == rnaduck.__version__
        assert json.loads(checksums) == {str(path): f"crc32:{zlib.crc32(path.read_bytes()):08x}:{path.stat().st_size}"}
    assert json.loads(steps[1][2]).items() >= {"sample_id": "a", "strand": ["forward"]}.items()


def test_chromosomes_are_matched_by_aliases_and_the_rest_reported(study, folder):
    write_bam(folder / "s.bam", Library(read("a", 11) + read("b", 11, chrom="scaffold"), "STAR"))
    (folder / "aliases.csv").write_text("NC_1,chr1\n")
    annotation = write_gtf(folder / "genes.gtf", [Exon("g", "NC_1", 1, 100, "+")])
    with pytest.warns(RnaduckWarning, match="1 of 2 mapped records.*scaffold"):
        study.load("s.bam", annotation=annotation, aliases="aliases.csv")
    assert totals(study) == {"s": 1}
    assert sorted(study.sql("SELECT chrom FROM alignments").fetchall()) == [("NC_1",), ("scaffold",)]
    facts = study.sql("SELECT unmatched_records, aligner, aligner_command FROM libraries").fetchall()
    assert facts == [(1, "star", "STAR reads.fq")]


def test_a_file_without_mapped_reads_is_no_quiet_zero(study, folder):
    with pytest.warns(RnaduckWarning, match=r"none\.bam has no mapped reads"):
        study.load(write_reads(folder / "none.bam", 0), annotation="genes.gtf")
    assert totals(study) == {"none": 0}


@pytest.mark.parametrize("frame", FRAMES)
def test_frames_as_sheets(study, frame):
    study.load(
        samples=frame({"sample": ["o'x", "y"], "bam": ["b.bam", "a.bam"], "dose": [2, 1]}), annotation="genes.gtf"
    )
    assert totals(study) == dict(study.sql("SELECT sample_id, dose FROM samples").fetchall()) == {"o'x": 2, "y": 1}


@pytest.mark.parametrize("frame", FRAMES)
def test_frames_are_relations_in_their_query_alone(study, frame):
    result = study.sql("SELECT sum(x) FROM mine WHERE x > ?", params=[1], mine=frame({"x": [1, 2, 3]}))
    study.sql("CREATE TABLE copied AS FROM mine", mine=frame({"x": [7]}))
    assert (result.fetchall(), study.sql("FROM copied").fetchall()) == ([(5,)], [(7,)])
    with pytest.raises(duckdb.CatalogException, match="mine"):
        study.sql("FROM mine").fetchall()


def test_a_file_that_was_moved_or_touched_is_known_by_its_bytes(study, folder):
    study.load("a.bam", annotation="genes.gtf")
    (folder / "copy").mkdir()
    copy = folder / "copy/a.bam"
    copy.write_bytes((folder / "a.bam").read_bytes())
    study.load(copy)
    assert study.sql("SELECT path FROM libraries").fetchall() == [(str(copy),)]
    assert len(study.sql("FROM provenance")) == 2
    copy.write_bytes(copy.read_bytes()[::-1])
    with pytest.raises(RnaduckError, match=r"has changed.*--replace"):
        study.load(copy)
