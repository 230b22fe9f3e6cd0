"""`merge` against a single load, and `remove` against never having loaded."""

import functools
import random
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck import RnaduckError, RnaduckWarning, merging, samples
from rnaduck.cli import commands
from rnaduck.migration import create_study
from rnaduck.study import connect_to_load, merge, remove
from tests import twin
from tests.inputs import DIALECTS, EXONS, Library, random_exons, random_library, read, write_bam, write_gtf, write_sheet
from tests.snapshots import snapshot
from tests.versions.test_versions import unpack

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count, name in enumerate("abc", start=1):
        write_bam(tmp_path / f"{name}.bam", Library([read(f"r{n}", 1011 + n, NM=1, nM=2)[0] for n in range(count)]))
    write_gtf(tmp_path / "genes.gtf", EXONS)
    return tmp_path


@functools.cache
def empty_study():
    """Making its views takes longer than loading a part does."""
    with duckdb.connect("blank.duckdb") as connection:
        create_study(connection)
    return Path("blank.duckdb").read_bytes()


def part(name, *files, **options):
    if not Path(f"{name}.duckdb").exists():
        Path(f"{name}.duckdb").write_bytes(empty_study())
    with connect_to_load(f"{name}.duckdb", with_functions=False) as study:
        study.load(*files, **({} if "counts" in options else {"annotation": "genes.gtf"}) | options)
    return f"{name}.duckdb"


def matrix(genes="xy", **columns):
    return pa.table({"gene_id": list(genes), **columns})


def test_merged_parts_equal_one_load(folder):
    rng = random.Random(5)
    exons = random_exons(rng)
    write_gtf(folder / "genes.gtf", exons)
    for name in "abcd":
        write_bam(folder / f"{name}.bam", random_library(rng, exons, rng.choice(DIALECTS)))
    header = ("sample", "bam", "strandedness", "batch", "dose", "age")
    rows = [
        ("007", "a.bam", "forward", "1", "NA", ""),
        ("007", "b.bam", "reverse", "1", "NA", ""),
        ("it's", "c.bam", "auto", "x", "0.5", ""),
        ("NA", "d.bam", "none", "2", "2", "40"),
    ]
    whole = part("whole", samples=write_sheet(folder / "all.csv", rows, header), keep="names")
    parts = [
        part(f"it's {place}", samples=write_sheet(folder / "some.csv", some, header), keep="names")
        for place, some in enumerate([rows[:2], rows[2:3], rows[3:]])
    ]
    before = [(folder / name).read_bytes() for name in parts]
    assert CliRunner().invoke(commands, ["merge", "study.duckdb", *parts[:2], "--threads", "1"]).exit_code == 0
    merge("study.duckdb", parts)
    assert snapshot("study.duckdb") == snapshot(whole)
    assert [(folder / name).read_bytes() for name in parts] == before
    write_gtf(folder / "other.gtf", exons[2:])
    for name in ("whole", "study"):
        part(name, annotation="other.gtf")
    assert snapshot("study.duckdb") == snapshot(whole)
    with rnaduck.connect("study.duckdb") as study:
        steps = dict(study.sql("SELECT step, count(*) FROM provenance GROUP BY ALL").fetchall())
    assert steps == {"load annotation": 2, "load sample": 3, "merge": 3, "recount sample": 3}


def test_tags_that_sql_cannot_tell_apart_find_their_columns():
    with rnaduck.connect() as study:
        study.merge(part("a", "a.bam", keep="NM,nM"), part("b", "b.bam", keep="nM,NM"))
        assert study.sql("SELECT DISTINCT NM, nM_2 FROM alignments").fetchall() == [(1, 2)]


def test_imported_counts_merge_with_their_fractions():
    whole = part("whole", counts=matrix(a=[10, 0], b=[25.5, 30]))
    merge("study.duckdb", part("a", counts=matrix(a=[10, 0])), part("b", counts=matrix(b=[25.5, 30])))
    assert snapshot("study.duckdb") == snapshot(whole)
    with pytest.raises(RnaduckError, match=r"c\.duckdb.*same genes"):
        merge("study.duckdb", part("c", counts=matrix("yx", c=[1, 2])))


def test_counts_of_other_genes_of_the_same_annotation_are_refused():
    a = part("a", annotation="genes.gtf", counts=matrix(["plus", "minus"], a=[1, 2]))
    b = part("b", annotation="genes.gtf", counts=matrix(["plus", "in_intron"], b=[3, 4]))
    with pytest.raises(RnaduckError, match=r"b\.duckdb.*same genes"):
        merge(a, b)


MISFITS = [
    (["b.bam"], {"annotation": "other.gtf"}, "another annotation"),
    (["b.bam"], {"alignments": False}, "--no-alignments in place of stored alignments"),
    (["b.bam"], {"keep": "names", "aliases": "aliases.csv"}, "--aliases .*, --keep names"),
    ([], {"annotation": "genes.gtf", "counts": matrix(b=[1, 2])}, "imported counts"),
    (["a.bam"], {"strand": "reverse"}, "Sample 'a'"),
]


def test_a_misfit_is_refused_by_name_before_anything_is_written(folder):
    write_gtf(folder / "other.gtf", EXONS[1:])
    (folder / "aliases.csv").write_text("chr1,one\n")
    good = part("a", "a.bam")
    before = (folder / good).read_bytes()
    for number, (files, options, words) in enumerate(MISFITS):
        bad = part(f"misfit{number}", *files, **options)
        for arguments in (["study.duckdb", good, bad], [good, bad]):
            with pytest.raises(RnaduckError, match=words) as refusal:
                merge(*arguments)
            assert bad in str(refusal.value)
    assert not (folder / "study.duckdb").exists()
    assert (folder / good).read_bytes() == before


def test_what_is_no_part_is_refused(folder):
    duckdb.connect("empty.duckdb").close()
    good = part("a", "a.bam")
    refusals = {
        "gone.duckdb": "not exist",
        "empty.duckdb": "not a study",
        "b.bam": "Cannot open",
        good: "cannot be one",
    }
    for name, words in (refusals | {unpack(folder, 1): "rnaduck upgrade"}).items():
        with pytest.raises(RnaduckError, match=words):
            merge(good, name)


def test_an_annotation_is_known_by_its_genes_not_its_bytes(folder):
    (folder / "again.gtf").write_text("# a comment\n" + (folder / "genes.gtf").read_text())
    with rnaduck.connect() as study:
        study.load(annotation="genes.gtf")
        study.merge(part("a", "a.bam"), part("b", "b.bam", annotation="again.gtf"))
        assert twin.stored(study) == {name: twin.expected([f"{name}.bam"], EXONS) for name in "ab"}


def test_replace_overwrites_a_sample_and_its_covariates():
    def sheet(bam, condition):
        return pa.table({"sample": ["a"], "bam": [bam], "condition": [condition]})

    study = part("study", "c.bam", samples=sheet("a.bam", "control"))
    with pytest.raises(RnaduckError, match=r"control.*treated.*--replace"):
        merge(study, part("same", samples=sheet("a.bam", "treated")))
    merge(study, part("new", samples=sheet("b.bam", "treated")), replace=True)
    assert snapshot(study) == snapshot(part("whole", "c.bam", samples=sheet("b.bam", "treated")))


def test_covariates_are_those_of_one_sheet_however_they_arrive(folder):
    sheets = {"a": "sample,Age,dose\na,NA,1\n", "b": "sample,age,dose\nb,40,n/a\n"}
    for name, text in sheets.items():
        (folder / f"{name}.csv").write_text(text)
    parts = [part(name, counts=matrix(**{name: [1, 2]}), samples=f"{name}.csv") for name in sheets]
    merge("at once.duckdb", parts)
    merge(*parts)
    for name in ("at once.duckdb", parts[0]):
        with duckdb.connect(name, read_only=True) as study:
            assert study.sql("FROM samples").fetchall() == [("a", None, 1), ("b", 40, None)]


def test_a_sample_keeps_its_covariates_until_its_reads_are_replaced(folder, monkeypatch):
    def sheet(bams, condition):
        return pa.table({"sample": ["a", "b"], "bam": bams, "condition": [condition] * 2})

    conditions = "SELECT list(condition ORDER BY sample_id) FROM samples"
    (folder / "cut.bam").write_bytes((folder / "a.bam").read_bytes()[:-40])
    with rnaduck.connect() as study:
        study.load(annotation="genes.gtf", samples=sheet(["a.bam", "b.bam"], "old"))
        with pytest.raises(RnaduckError, match=r"cut\.bam"):
            study.load(samples=sheet(["c.bam", "cut.bam"], "new"), replace=True)
        assert study.sql(conditions).fetchall() == [(["new", "old"],)]
        monkeypatch.setattr(merging, "_copy_samples", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            study.merge(part("newer", samples=sheet(["b.bam", "c.bam"], "newer")), replace=True)
        assert study.sql(conditions).fetchall() == [(["new", "old"],)]


def test_a_merge_does_not_drop_the_aliases_of_a_study(folder):
    (folder / "aliases.csv").write_text("chr1,one\n")
    with pytest.raises(RnaduckError, match=r"a\.duckdb was loaded with other --aliases"):
        merge(part("study", aliases="aliases.csv"), part("a", "a.bam"))


def test_a_removed_sample_leaves_nothing(folder):
    study = part("study", "a.bam", "b.bam", "c.bam")
    with pytest.raises(RnaduckError, match=r"no sample.*typo"):
        remove(study, "a", "typo")
    assert CliRunner().invoke(commands, ["remove", study, "a", "c"]).exit_code == 0
    assert snapshot(study) == snapshot(part("b", "b.bam"))
    assert CliRunner().invoke(commands, ["remove", "gone.duckdb", "a"]).exit_code == 1
    assert not (folder / "gone.duckdb").exists()


def test_removing_drops_the_results_and_makes_way_for_reads(folder):
    with rnaduck.connect(unpack(folder, 1)) as study, pytest.warns(RnaduckWarning, match="Dropped.*de_results"):
        study.remove("control_1")
    study = part("study", annotation="genes.gtf", counts=matrix(a=[1, 2]))
    remove(study, "a")
    assert snapshot(part("study", "b.bam")) == snapshot(part("b", "b.bam"))


def test_too_many_samples_are_refused(monkeypatch):
    study, other = part("study", "a.bam", "b.bam"), part("c", "c.bam")
    monkeypatch.setattr(samples, "MOST_SAMPLES", 2)
    with pytest.raises(RnaduckError, match="3 samples; the limit is 2"):
        merge(study, other)
    with pytest.raises(RnaduckError, match="3 samples; the limit is 2"):
        part("study", "c.bam")


def test_counts_need_no_files_that_the_sheet_names():
    sheet = pa.table({"sample": ["a", "b", "c"], "bam": ["gone.bam", "s3://bucket/b.bam", ""], "dose": [1, 2, 3]})
    with rnaduck.connect() as study:
        study.load(samples=sheet, counts=matrix(a=[1, 2], b=[3, 4], c=[5, 6]))
        assert study.sql("FROM samples").fetchall() == [("a", 1), ("b", 2), ("c", 3)]
