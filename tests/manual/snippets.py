"""Finds the manual's snippets, and runs them in the current folder. docs/testing-the-docs.md has the rules."""

import ast
import contextlib
import doctest
import importlib
import io
import os
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path
from typing import NamedTuple

import duckdb
from click.testing import CliRunner

import rnaduck
from rnaduck.cli import commands

ROOT = Path(__file__).parents[2]
STUDY = "study.duckdb"
_OF_SQL = "the study of SQL blocks"

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_NOT_RUN = re.compile(r"(#|--) not run: \S", re.IGNORECASE)
_REACHES_OUT = re.compile(r"\w://|--scheduler|scheduler=")
_NEEDS_BASH = re.compile(r"[|<>$`;&()]|^\s*\w+=", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"$]*"|#.*""")
# Any other program might serve a page, or submit a job.
_PROGRAMS = {"cat", "cp", "duckdb", "echo", "head", "ls", "mkdir", "mv", "python", "rm"}


class Snippet(NamedTuple):
    place: str
    language: str
    code: str


def snippets_of(page):
    text = page.read_text()
    for block in FENCE.finditer(text):
        language, code = block[1].replace("bash", "sh"), textwrap.dedent(block[2])
        if language in ("sh", "python", "sql") and not _NOT_RUN.match(code):
            lines = code.replace("\\\n", " ").splitlines() if language == "sh" else code.splitlines()
            place = f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}"
            yield Snippet(place, language, "\n".join(line for line in lines if not _NOT_RUN.search(line)))


def examples_of(path):
    """The `>>>` lines of each docstring in a source file."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
            if code := "".join(example.source for example in examples if not _NOT_RUN.search(example.source)):
                yield Snippet(f"{path.name}:{getattr(node, 'lineno', 1)}", "python", code)


def names_of(path):
    module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    return dict(vars(importlib.import_module(module)))


def run(snippets, names=None):
    """In order. Python's names last throughout, and its connections until another language needs the study."""
    names = {"rnaduck": rnaduck, "duckdb": duckdb, **(names or {})}
    try:
        for snippet in snippets:
            try:
                _run_one(snippet, names)
            except Exception as error:
                error.add_note(f"In the snippet at {snippet.place}:\n{textwrap.indent(snippet.code, '    ')}")
                raise
    finally:
        _close_connections(names)


def _run_one(snippet, names):
    assert not _REACHES_OUT.search(snippet.code), "This names a server. Mark it with `# not run: the reason`."
    if snippet.language == "sql":
        _run_sql(snippet.code, names)
    elif snippet.language == "python":
        _close_connections({_OF_SQL: names.get(_OF_SQL)})
        _run_python(snippet, names)
    else:
        _close_connections(names)
        _run_shell(snippet.code)


def _close_connections(names):
    for value in names.values():
        if isinstance(value, rnaduck.Study | duckdb.DuckDBPyConnection):
            value.close()


def _run_sql(code, names):
    if not _is_open(names.get(_OF_SQL)):
        _close_connections(names)
        names[_OF_SQL] = rnaduck.connect(STUDY)
    for statement in duckdb.extract_statements(code):
        names[_OF_SQL].connection.execute(statement.query).fetchall()


def _run_python(snippet, names):
    uses = {type(node.ctx) for node in ast.walk(ast.parse(snippet.code)) if getattr(node, "id", None) == "db"}
    with contextlib.ExitStack() as stack, contextlib.redirect_stdout(io.StringIO()):
        if uses == {ast.Load} and not _is_open(names.get("db")):
            names["db"] = stack.enter_context(rnaduck.connect(STUDY))
        exec(compile(snippet.code, snippet.place, "exec"), names)


def _is_open(study):
    with contextlib.suppress(duckdb.ConnectionException):
        return study is not None and bool(study.sql("SELECT 1").fetchall())
    return False


def _run_shell(code):
    if _NEEDS_BASH.search(_QUOTED_OR_COMMENT.sub("", code)):
        function = f'rnaduck() {{ {shlex.quote(sys.executable)} -m rnaduck "$@"; }}\n'
        run_program("bash", "-euo", "pipefail", "-c", function + code)
        return
    command = ""
    for line in code.splitlines(keepends=True):
        command += line
        with contextlib.suppress(_OpenQuotationError):
            words, command = _words(command), ""
            if words:
                _run_command(*words)
    assert not command, "A quotation is not closed."


class _OpenQuotationError(Exception):
    pass


def _words(command):
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        raise _OpenQuotationError from None
    unquoted = _QUOTED_OR_COMMENT.sub("", command).split()
    return [
        str(found)
        for word in words
        for found in (sorted(Path().glob(word)) if "*" in word and word in unquoted else [word])
    ]


def _run_command(program, *arguments):
    if program == "rnaduck":
        if not (arguments[0] == "demo" and Path(arguments[-1], "report.html").exists()):  # `copy_demo` has run it.
            run_rnaduck(*arguments)
    elif program == "cd":
        os.chdir(*arguments)
    elif program == "make":
        assert re.search(rf"^{arguments[0]}:", (ROOT / "Makefile").read_text(), re.MULTILINE), "No such target."
    elif program == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert set(re.findall(r"\w+", " ".join(re.findall(r"\[(.*?)\]", " ".join(arguments))))) <= set(extras)
    elif not (ROOT / program).is_file():  # such as .ci/run, which runs these tests
        assert program in _PROGRAMS, f"The tests do not start {program}. Mark it with `# not run: the reason`."
        run_program(program, *arguments)


def run_rnaduck(*arguments):
    done = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def run_program(*command, given=""):
    """With this Python's programs, and this checkout's rnaduck."""
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, env=os.environ | environment, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
