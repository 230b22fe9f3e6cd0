"""`rnaduck shell`: scripts against DuckDB's own shell, and a conversation on a pseudo-terminal."""

import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pexpect
import pytest
from click.testing import CliRunner
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

import rnaduck
from rnaduck.cli import commands
from rnaduck.querying import Session
from rnaduck.shell.completion import CatalogCompleter
from rnaduck.shell.interpreter import Interpreter
from rnaduck.shell.statements import is_complete
from rnaduck.udfs import lists, voom
from rnaduck.udfs.threads import parallel_map

MATRIX = "gene_id,c1,c2,t1,t2\n" + "".join(f"g{n},{50 + n},{60 + n % 7},{70 + 3 * n},{90 + n % 5}\n" for n in range(40))
SHEET = "sample,condition\nc1,control\nc2,control\nt1,treated\nt2,treated\n"
DE = "de('treated', 'control', method := 'voom')"
TABLE = (
    """CREATE TABLE t AS FROM (VALUES (1, 'é,"y;', NULL, 1e-20, [1, 2]), (22, 'b', 3, 1.5, [])) v(a, b, c, d, l);\n"""
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "counts.csv").write_text(MATRIX)
    (folder / "samples.csv").write_text(SHEET)
    with rnaduck.connect(folder / "study.duckdb") as study:
        study.load(counts=folder / "counts.csv", samples=folder / "samples.csv")
    return folder / "study.duckdb"


@pytest.fixture(autouse=True)
def in_folder(original, tmp_path, monkeypatch):
    shutil.copy(original, tmp_path)
    monkeypatch.chdir(tmp_path)


def shell(script, *arguments):
    return CliRunner().invoke(commands, ["shell", *arguments], input=script, catch_exceptions=False)


def stock(script):
    program = shutil.which("duckdb", path=sysconfig.get_path("scripts"))
    return subprocess.run([program, "-init", os.devnull], input=script, capture_output=True, encoding="utf-8")


def test_a_script_gives_what_duckdbs_shell_gives():
    Path("inner.sql").write_text("SELECT 'read' AS x;\nSELECT nope;\nSELECT 'not reached';\n")
    modes = "".join(f".mode {mode}\nFROM t;\n" for mode in ["duckbox", "list", "line", "jsonlines", "csv"])
    script = f"""{TABLE}.nullvalue NULL\n{modes}
.headers off
SELECT 1; SELECT ';' -- a comment;
  /* another;
.quit
  */ , $$;
.quit
$$ = '';
-- a comment before a command
.print two  "or  three" words
INSERT INTO t FROM t;
INSERT INTO t (a) VALUES (5) RETURNING a;
SELECT nope; SELECT 'not reached';
.read inner.sql
.mode duckbox
.maxrows 6
FROM range(20001) AS r(a_long_name_for_a_column);
.mode list
BEGIN; DELETE FROM t; ROLLBACK;
SELECT count(*) FROM t"""
    ours, theirs = shell(script), stock(script)
    assert ours.stdout.split() == theirs.stdout.split()
    assert ours.exit_code == theirs.returncode == 1
    assert ours.stderr.count("Binder Error") == theirs.stderr.count("Binder Error") == 2


@pytest.mark.parametrize(
    ("script", "code", "output"),
    [
        ("", 0, ""),
        ("\ufeff.mode list\r\nSELECT 1 AS a;\r\n", 0, "a\n1\n"),
        (".bail on\nSELECT nope;\n.print on\n", 1, ""),
        (".exit 3\n.print on\n", 3, ""),
        ("SELECT nope;\n.q\n", 1, ""),
        (".echo on\n.mode\n", 0, ".mode\ncurrent output mode: duckbox\n"),
        (".mode markdown\nSELECT 'a|b' AS x;", 0, "| x |\n|---|\n| a\\|b |\n"),
    ],
)
def test_exit_codes(script, code, output):
    done = shell(script)
    assert (done.exit_code, done.stdout) == (code, output)


def test_mistakes_get_a_message_and_the_shell_goes_on():
    Path("loop.sql").write_text(".read loop.sql\n")
    Path("latin.sql").write_bytes(b"SELECT '\xe9';")
    mistakes = {
        ".tabels": "Did you mean .tables",
        ".mode fancy": "The modes are duckbox",
        ".timer": "Usage: .timer on|off",
        ".timer maybe": "Say on or off",
        ".maxrows many": "whole number",
        ".read 'open": "quote is not closed",
        ".read absent.sql": "Cannot read absent.sql: No such file",
        ".read loop.sql": "reads itself",
        ".read latin.sql": "not text in UTF-8",
        ".output study.duckdb": "would be overwritten",
        ".once absent/out.csv": "Cannot write absent/out.csv",
        ".help dee": "Did you mean de",
        "FROM query;": "Table with name query does not exist",
        "FROM de('treated', 'control', offsets := 'degradation');": "no table degradation. `rnaduck run` stores it",
    }
    done = shell("\n".join([*mistakes, ".mode list", "SELECT count(*) AS n FROM samples;"]), "study.duckdb")
    assert [words for words in mistakes.values() if words not in done.stderr] == []
    assert (done.exit_code, done.stdout) == (1, "n\n4\n")
    assert "does not exist" in shell("", "absent.duckdb").stderr and not Path("absent.duckdb").exists()


def test_results_go_to_files_and_changes_are_kept():
    script = (
        f"CREATE TABLE mine AS FROM {DE};\n.mode csv\n.once 'a b.csv'\nFROM mine;\n.mode json\n.timer on\nFROM mine;"
    )
    done = shell(script, "study.duckdb")
    with rnaduck.connect("study.duckdb") as study:
        expected = study.sql("SELECT gene_id, padj FROM mine").fetchall()
    for found in (json.loads(done.stdout), csv.DictReader(io.StringIO(Path("a b.csv").read_text()))):
        assert [(row["gene_id"], float(row["padj"])) for row in found] == expected
    assert len(expected) == 40 and re.fullmatch(r"Run Time \(s\): real [\d.]+ user [\d.]+ sys [\d.]+\n", done.stderr)


def test_help_and_listings_come_from_the_catalogue_and_keep_a_transaction():
    script = """BEGIN; CREATE TABLE mine (x INTEGER); COMMENT ON COLUMN mine.x IS 'My own words.';
.help de
.help roc
.help MINE
.help mode
.tables co%
.functions %_rmse
.schema mine
.databases
.mode csv
SHOW TABLES;
COMMIT;
.help mine
"""
    done = shell(script, "study.duckdb")
    for words in ["method := 'deseq2'", "Differential expression", "Columns: gene_id, gene_name", "mixture_rmse  The"]:
        assert words in done.stdout
    for words in ["counts    One row per sample", "CREATE TABLE mine(x INTEGER);", "study.duckdb", ".mode [MODE]"]:
        assert words in done.stdout
    assert (done.stderr, done.stdout.count("My own words."), "_rna" in done.stdout) == ("", 2, False)


def test_a_study_that_another_process_reads_is_opened_for_reading():
    script = ".mode list\nSELECT count(*) AS n FROM samples;\nDELETE FROM samples;"
    with rnaduck.connect("study.duckdb", read_only=True):
        command = [sys.executable, "-m", "rnaduck", "shell", "study.duckdb"]
        done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "n\n4\n") and "in use by another process" in done.stderr
    done = shell(script, "study.duckdb", "--read-only")
    assert (done.exit_code, done.stdout) == (1, "n\n4\n") and "read-only" in done.stderr


def test_enter_runs_only_what_is_complete():
    complete = ["", "SELECT 'é';", "SELECT 1; -- done", "SELECT 1; /* done */", ".help", "-- a\n.help", "SELECT 1;\n.q"]
    open_ended = [
        "SELECT 1",
        "SELECT ';",
        'SELECT ";',
        "SELECT 1; /* ;",
        "SELECT 1 -- ;",
        "SELECT 1; FROM",
        "SELECT\n.5",
    ]
    assert [text for text in complete + open_ended if is_complete(text)] == complete


def test_completion():
    session = Session("study.duckdb", read_only=True)
    first_offers = {
        "FROM assi|": "assignment_summary",
        "FROM norm_f|": "norm_factors(",
        "SELECT p_adj|": "p_adjust(",
        "SELECT cond| FROM samples": "condition",
        "SELECT s.c| FROM samples s": "condition",
        f"FROM {DE} WHERE pa|": "padj",
        "FROM de('a)', 'b', des|": "design := ",
        "FROM de(source := 'cou|": "counts",
        "FROM 'study.d|": "uckdb",
        "sele|": "select",
        "SELECT regexp_ma|": "regexp_matches(",
        ".tab|": ".tables",
        ".mode mar|": "markdown",
        ".help fuzzy_d|": "fuzzy_de",
        "FROM _rna|": None,
    }
    with Interpreter(session) as interpreter:
        completer = CatalogCompleter(interpreter)
        for typed, expected in first_offers.items():
            offers = completer.get_completions(Document(typed.replace("|", ""), typed.index("|")), CompleteEvent())
            assert next((offer.text for offer in offers), None) == expected, typed
    session.close()


@pytest.mark.parametrize("query", [f"FROM {DE}", "SELECT p_adjust([range / 1000]) FROM range(1000)"])
def test_ctrl_c_stops_a_python_function(monkeypatch, query):
    steps = []

    def step(*_, **__):
        steps.append(1)
        if len(steps) == 1:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.02)
        return [0.5]

    monkeypatch.setattr(voom, "voom_test", lambda *_: parallel_map(step, range(1000)))
    monkeypatch.setattr(lists, "_find", lambda _: step)
    signal.siginterrupt(signal.SIGINT, False)  # as importing Polars does
    session = Session("study.duckdb", read_only=True)
    with pytest.raises(KeyboardInterrupt):
        session.run(lambda: session.connection.execute(query).fetchall())
    assert len(steps) < 900
    assert session.run(lambda: session.connection.execute("SELECT count(*) FROM samples").fetchall()) == [(4,)]
    session.close()


def test_a_conversation_on_a_terminal(tmp_path):
    def start():
        environment = os.environ | {"HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path), "TERM": "xterm"}
        environment["PROMPT_TOOLKIT_NO_CPR"] = "1"
        arguments = ["-m", "rnaduck", "shell", "study.duckdb"]
        child = pexpect.spawn(sys.executable, arguments, env=environment, encoding="utf-8", dimensions=(30, 100))
        child.expect("rnaduck>")
        return child

    def answer(keys, expected):
        child.send(keys)
        child.expect(expected)
        child.expect("rnaduck>")

    child = start()
    child.send("SELECT 6 *\r")
    child.expect(r"\.\.\.>")
    answer("7 AS answer;\r", " 42 ")
    answer("FROM range(100);\r", r"100 rows\s+\(40 shown\)")
    child.send("SELECT min(1000 + 4) FROM provena\t")
    child.expect("nce")
    answer(";\r", " 1004 ")
    child.send("SELECT 'abandoned")
    child.expect("abandoned")
    answer("\x03", r"\x1b\[\?2004l")  # The prompt ends.
    child.send("SELECT 100 + 11; SELECT sum(hash(range)) FROM range(1e13::BIGINT);\r")
    child.expect(" 111 ")
    answer("\x03", "Cancelled")
    answer("SELECT nope;\r", "Binder Error")
    answer("SELECT 200 +\r22;\r", " 222 ")
    child.sendeof()
    child.expect(pexpect.EOF)
    assert child.wait() == 0

    child = start()
    child.send("\x1b[A")
    child.expect("200")
    answer("\r", " 222 ")
    child.send(".exit 4\r")
    child.expect(pexpect.EOF)
    assert child.wait() == 4
