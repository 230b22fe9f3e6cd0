"""The command line: exit codes, messages, output formats, and what it costs to start."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck.cli import commands
from tests.inputs import EXONS, Library, read, write_bam, write_gtf

AWKWARD_TEXT = 'a,"b"\tç'


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Inputs, and study.duckdb with their sample c1."""
    folder = tmp_path_factory.mktemp("cli")
    reads = write_bam(folder / "c1.markdup.sorted.bam", Library(read("a", 1011) + read("b", 1021)))
    (folder / "cut.bam").write_bytes(reads.read_bytes()[:-1])
    with rnaduck.connect(folder / "study.duckdb") as study:
        study.load(reads, annotation=write_gtf(folder / "genes.gtf", EXONS), strand="forward")
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_load_from_standard_input_warns_on_standard_error_alone(folder, tmp_path):
    reads = (folder / "c1.markdup.sorted.bam").read_bytes()
    done = python("-m", "rnaduck", "load", tmp_path / "s.duckdb", "-", "--annotation", "genes.gtf", input=reads)
    assert (done.returncode, done.stdout) == (0, b"")
    [warning] = [line for line in done.stderr.decode().splitlines() if not line.startswith("Compiling")]
    assert warning.startswith("Warning: ") and "strand" in warning
    assert (
        invoke("sql", tmp_path / "s.duckdb", "SELECT sum(count) AS n FROM counts", "--format", "csv").stdout == "n\n2\n"
    )


def test_load_passes_on_its_options(tmp_path):
    arguments = ["load", tmp_path / "s.duckdb", "c1.markdup.sorted.bam", "--annotation", "genes.gtf"]
    facts = ["sql", tmp_path / "s.duckdb", "SELECT sample_id, strand, has_alignments FROM libraries", "--format", "csv"]
    done = invoke(*arguments, "--strand", "Reverse", "--no-alignments", "--threads", 1, "--memory", "300MB")
    assert (done.exit_code, done.output) == (0, "")
    assert invoke(*facts).stdout.splitlines()[1:] == ["c1,reverse,false"]
    assert invoke(*arguments, "--strand", "none", "--replace").exit_code == 0
    assert invoke(*facts).stdout.splitlines()[1:] == ["c1,none,true"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        (["load", "study.duckdb"], 1, "nothing to load"),
        (["load", "study.duckdb", "absent.bam"], 1, "absent.bam"),
        (["load", "study.duckdb", "cut.bam"], 1, "cut.bam"),
        (["load", "study.duckdb", "--samples", "absent.csv"], 1, "absent.csv"),
        (["load", "study.duckdb", "c1.markdup.sorted.bam", "--strand", "reverse"], 1, "--replace"),
        (["load", "c1.markdup.sorted.bam", "cut.bam"], 1, "c1.markdup.sorted.bam"),
        (["load", "absent/study.duckdb", "--annotation", "genes.gtf"], 1, "absent/study.duckdb"),
        (["load", "new.duckdb", "absent.bam"], 1, "absent.bam"),
        (["load", "study.duckdb", "--strand", "sideways"], 2, "sideways"),
        (["load", "study.duckdb", "--threads", "0"], 2, "--threads"),
        (["load"], 2, "DB"),
        (["sql", "absent.duckdb", "SELECT 1"], 1, "absent.duckdb"),
        (["sql", "study.duckdb", "FROM absent"], 1, "absent"),
        (["sql", "study.duckdb", "SELEC 1"], 1, "SELEC"),
        (["sql", "study.duckdb", " "], 1, "empty"),
        (["sql", "study.duckdb", "SELECT 1", "-o", "study.duckdb"], 1, "overwritten"),
        (["sql", "study.duckdb", "SELECT 1", "-o", "absent/out.csv"], 1, "absent/out.csv"),
        (["sql", "study.duckdb", "SELECT 1", "--format", "xml"], 2, "xml"),
        (["lode"], 2, "lode"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(folder, arguments, exit_code, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = invoke(*arguments)
    assert (done.exit_code, done.stdout) == (exit_code, "")
    assert words in done.stderr.partition("Error: ")[2]
    assert {path.name for path in folder.iterdir()} == {path.name for path in before}
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("to_file", [False, True])
@pytest.mark.parametrize("output_format", ["csv", "tsv", "json"])
def test_sql_formats(tmp_path, output_format, to_file):
    query = f"SELECT sample_id, count, '{AWKWARD_TEXT}' AS text, NULL AS missing FROM counts WHERE count > 0"
    target = tmp_path / f"out.{output_format.upper()}"
    done = invoke("sql", "study.duckdb", query, *(["-o", target] if to_file else ["--format", output_format]))
    text = target.read_text(encoding="utf-8") if to_file else done.stdout
    assert (done.exit_code, done.stderr, bool(done.stdout)) == (0, "", not to_file)
    if output_format == "json":
        assert json.loads(text) == [{"sample_id": "c1", "count": 2, "text": AWKWARD_TEXT, "missing": None}]
    else:
        rows = list(csv.reader(io.StringIO(text), delimiter="," if output_format == "csv" else "\t"))
        assert rows == [["sample_id", "count", "text", "missing"], ["c1", "2", AWKWARD_TEXT, ""]]


def test_sql_without_rows():
    assert json.loads(invoke("sql", ":memory:", "SELECT 1 AS n LIMIT 0", "--format", "json").stdout) == []
    assert invoke("sql", ":memory:", "SELECT 1 AS n LIMIT 0", "--format", "csv").stdout == "n\n"


def test_a_table_that_is_not_on_a_screen_is_not_shortened():
    table = invoke("sql", ":memory:", "SELECT 'row' || range || repeat('x', 200) AS wide FROM range(300)").stdout
    assert all(f"row{n}{'x' * 200}" in table for n in range(300))


def test_sql_can_write_and_shows_the_last_statement(folder, tmp_path):
    study = shutil.copy(folder / "study.duckdb", tmp_path)
    assert invoke("sql", study, "CREATE TABLE mine AS SELECT 1 AS n").exit_code == 0
    assert invoke("sql", study, "UPDATE mine SET n = 2; FROM mine", "--format", "csv").stdout == "n\n2\n"


def test_a_query_that_fails_leaves_the_earlier_output(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    assert invoke("sql", ":memory:", "SELECT error('late') FROM range(5)", "-o", tmp_path / "out.csv").exit_code == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "earlier")]


def test_readers_share_a_study_and_a_writer_is_told_why_not():
    with rnaduck.connect("study.duckdb", read_only=True):
        assert python("-m", "rnaduck", "sql", "study.duckdb", "FROM samples").returncode == 0
        done = python("-m", "rnaduck", "sql", "study.duckdb", "DELETE FROM samples", text=True)
    assert done.returncode == 1
    assert "another process" in done.stderr and "Traceback" not in done.stderr


def test_a_reader_that_stops_early_gets_no_traceback():
    command = [sys.executable, "-m", "rnaduck", "sql", ":memory:", "FROM range(100000)", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"range\n"
        child.stdout.close()
        assert child.stderr.read() == b""


def test_version_and_help_of_every_command():
    assert rnaduck.__version__ in invoke("--version").stdout
    for name in commands.list_commands(None):
        done = invoke(name, "--help")
        assert done.exit_code == 0 and name in invoke("--help").stdout
        assert commands.get_command(None, name).help


@pytest.mark.parametrize(
    ("arguments", "too_heavy"),
    [
        (["--help"], {"duckdb", "numpy", "pyarrow", "pysam", "tqdm"}),
        (["sql", "study.duckdb", "SELECT 1"], {"pysam"}),
    ],
)
def test_quick_commands_import_no_heavy_library(arguments, too_heavy):
    done = python("-X", "importtime", "-m", "rnaduck", *arguments, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in imported
    assert imported & {"numba", "scipy", "pandas", "polars", *too_heavy} == set()


def test_kernels_compile_once_with_a_message_and_are_cached_outside_the_installation(tmp_path):
    """One small kernel stands for all, run from a copy of the package in which nothing can be written."""
    site = tmp_path / "site"
    shutil.copytree(Path(rnaduck.__file__).parent, site / "rnaduck", ignore=shutil.ignore_patterns("__pycache__"))
    for package in [path.parent for path in site.rglob("__init__.py")]:
        (package / "__pycache__").touch()  # A file in the folder's place stops even root, whom permissions do not.
    (tmp_path / "cut.bam").write_bytes(Path("cut.bam").read_bytes()[:100])
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    environment |= {"PYTHONPATH": str(site), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    installed = set(site.rglob("*"))
    first, second = (
        python("-m", "rnaduck", "load", "s.duckdb", "cut.bam", cwd=tmp_path, env=environment, text=True) for _ in "12"
    )
    assert "truncated" in first.stderr and "truncated" in second.stderr
    assert (first.stderr.count("Compiling"), second.stderr.count("Compiling"), first.stdout) == (1, 0, "")
    assert set(site.rglob("*")) == installed
