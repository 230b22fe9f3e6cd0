"""Runs the shell's statements and dot commands, wherever they come from."""

import contextlib
import difflib
import inspect
import os
import re
import shlex
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Self

import duckdb

from rnaduck import reference
from rnaduck.errors import RnaduckError
from rnaduck.files import refuse_to_overwrite
from rnaduck.overwriting import protect_inputs
from rnaduck.querying import Session
from rnaduck.rendering import COPY_FORMATS, LINE_FORMATS, UNLIMITED, Style
from rnaduck.shell.statements import commands_in, is_dot_command

# The names of DuckDB's shell, and of `rnaduck sql --format`.
MODES = {"duckbox": "table", "box": "table", "table": "table", "tabs": "tsv"}
MODES |= {mode: mode for mode in [*COPY_FORMATS, *LINE_FORMATS] if mode != "parquet"}
_DEFINITIONS = """
    SELECT sql FROM (
        SELECT database_name, schema_name, table_name AS name, sql, internal FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, sql, internal FROM duckdb_views()
    )
    WHERE NOT internal AND if(
        contains($pattern, '.'),
        len(list_filter([database_name, schema_name], lambda place: place || '.' || name ILIKE $pattern)) > 0,
        schema_name != '_rna' AND name ILIKE $pattern
    )
    ORDER BY database_name, schema_name, name
"""


class Quit(Exception):  # noqa: N818
    def __init__(self, code: int | None) -> None:
        self.code = code


class Interpreter:
    """A method `dot_NAME` is the command `.NAME`. Its docstring is the help: the arguments, `--`, and the meaning."""

    def __init__(self, session: Session) -> None:
        self.session, self.style = session, Style()
        self.has_failed = self._bails = self._echoes = self._times = self._only_once = self._verbatim = False
        self._output: BinaryIO | None = None
        self._reading: list[Path] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="rnaduck-")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dot_output()
        self._scratch.cleanup()

    def commands(self) -> dict[str, Callable[..., None]]:
        return {f".{name[4:]}": getattr(self, name) for name in dir(self) if name.startswith("dot_")}

    def run_lines(self, lines: Iterable[str], origin: str) -> None:
        """An error is reported, and the rest is run, except after `.bail on` or within a `.read`."""
        try:
            for command in commands_in(lines):
                self._attempt(command)
        except UnicodeDecodeError:
            raise RnaduckError(f"{origin} is not text in UTF-8. Save it in that encoding.") from None

    def _attempt(self, command: str) -> None:
        try:
            if self._echoes:
                self._print(command)
            self._run_dot_command(command) if is_dot_command(command) else self._run_sql(command)
        except BrokenPipeError:
            raise
        except (RnaduckError, duckdb.Error, OSError) as error:
            if self._reading:
                raise
            print(error if re.match(r"[\w ]+ Error: ", str(error)) else f"Error: {error}", file=sys.stderr)
            self.has_failed = True
            if self._bails and not sys.stdin.isatty():
                raise Quit(1) from None

    def _run_sql(self, text: str) -> None:
        draft = Path(self._scratch.name, "rows")
        try:
            for statement in self.session.connection.extract_statements(text):
                draft.unlink(missing_ok=True)
                began, before = time.perf_counter(), os.times()
                on_screen = self._output is None and sys.stdout.isatty()
                self.style.verbatim = self._verbatim or self._output is None
                self.session.write(statement.query.strip(), self.style, draft, on_screen=on_screen, receipts=False)
                real, after = time.perf_counter() - began, os.times()
                if draft.exists():
                    with draft.open("rb") as rows:
                        shutil.copyfileobj(rows, self._out())
                    self._out().flush()
                if self._times:
                    user, system = after.user - before.user, after.system - before.system
                    print(f"Run Time (s): real {real:.3f} user {user:.3f} sys {system:.3f}", file=sys.stderr)
        finally:
            if self._only_once:
                self.dot_output()

    def _run_dot_command(self, line: str) -> None:
        words = shlex.shlex(line.removesuffix(";"), posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""
        try:
            name, *arguments = words
        except ValueError:
            raise RnaduckError(f"A quote is not closed in {line}") from None
        commands = self.commands()
        begun = [name] if name in commands else [command for command in commands if command.startswith(name)]
        if len(begun) != 1:
            raise RnaduckError(f"There is no command {name}.{_hint(name, begun or commands)} .help lists them.")
        command = commands[begun[0]]
        try:
            inspect.signature(command).bind(*arguments)
        except TypeError:
            raise RnaduckError(f"Usage: {begun[0]} {usage_of(command)[0]}") from None
        command(*arguments)

    def _out(self) -> BinaryIO:
        return self._output or sys.stdout.buffer

    def _print(self, text: str) -> None:
        self._out().write(f"{text}\n".encode())
        self._out().flush()

    def _print_list(self, meanings: dict[str, str]) -> None:
        width = shutil.get_terminal_size((120, 0)).columns
        for name, meaning in meanings.items():
            label = f"{name:{max(map(len, meanings))}}  "
            self._print(textwrap.fill(meaning, width, initial_indent=label, subsequent_indent=" " * len(label)) or name)

    def _matching(self, meanings: dict[str, str], pattern: str) -> dict[str, str]:
        query = "SELECT name FROM unnest(?::VARCHAR[]) AS names (name) WHERE name ILIKE ?"
        found = self.session.connection.execute(query, [list(meanings), pattern]).fetchall()
        return {name: meanings[name] for (name,) in found}

    def dot_help(self, name: str | None = None) -> None:
        """[NAME] -- List the commands, or describe a function, table, view or command"""
        usages = {dotted: usage_of(command) for dotted, command in self.commands().items()}
        if name is None:
            self._print_list({f"{dotted} {usage}": meaning for dotted, (usage, meaning) in usages.items()})
            self._print("\nEnd a statement with a semicolon. Tab completes, Ctrl-C cancels. Try .help de")
            return
        connection, dotted = self.session.connection, "." + name.removeprefix(".")
        width = min(shutil.get_terminal_size((120, 0)).columns, 120)
        if text := reference.help_on(connection, name.removesuffix("()"), width):
            self._print(text)
        elif dotted in usages:
            self._print_list({f"{dotted} {usages[dotted][0]}": usages[dotted][1]})
        else:
            known = [function.name for function in reference.functions(connection)]
            known += [relation.name for relation in reference.relations(connection)]
            raise RnaduckError(
                f"There is no help on {name}.{_hint(name, known)} .tables and .functions list the names."
            )

    def dot_tables(self, pattern: str = "%") -> None:
        """[PATTERN] -- List the tables and views whose names are LIKE the pattern"""
        found = reference.relations(self.session.connection)
        self._print_list(self._matching({relation.name: relation.comment for relation in found}, pattern))

    def dot_functions(self, pattern: str = "%") -> None:
        """[PATTERN] -- List rnaduck's functions"""
        found = reference.functions(self.session.connection)
        self._print_list(self._matching({one.name: one.comment.partition("\n")[0] for one in found}, pattern))

    def dot_schema(self, pattern: str = "%") -> None:
        """[PATTERN] -- Show the CREATE statements of tables and views; the internal ones with _rna.%"""
        for (definition,) in self.session.connection.execute(_DEFINITIONS, {"pattern": pattern}).fetchall():
            self._print(definition.strip())

    def dot_databases(self) -> None:
        """-- List the attached databases and their files"""
        query = "SELECT database_name, path FROM duckdb_databases() WHERE NOT internal ORDER BY ALL"
        self._print_list({name: path or "(memory)" for name, path in self.session.connection.execute(query).fetchall()})

    def dot_mode(self, mode: str | None = None) -> None:
        """[MODE] -- Show rows as duckbox, csv, tabs, json, jsonlines, list, line or markdown"""
        if mode is None:
            self._print(f"current output mode: {next(name for name in MODES if MODES[name] == self.style.mode)}")
        elif mode.lower() in MODES:
            self.style.mode = MODES[mode.lower()]
        else:
            raise RnaduckError(f"There is no mode {mode}. The modes are {', '.join(MODES)}.")

    def dot_headers(self, switch: str) -> None:
        """on|off -- Begin with the names of the columns, in the modes csv, tabs and list"""
        self.style.headers = _is_on(switch)

    def dot_nullvalue(self, text: str) -> None:
        """TEXT -- Show this in place of NULL"""
        self.style.null = text

    def dot_verbatim(self, switch: str) -> None:
        """on|off -- Write csv and tabs to a file even with text that a spreadsheet takes for a formula"""
        self._verbatim = _is_on(switch)

    def dot_maxrows(self, count: str) -> None:
        """COUNT -- Draw at most so many rows: by default 40 on a screen; -1 for all"""
        self.style.max_rows = _limit(count)

    def dot_maxwidth(self, count: str) -> None:
        """COUNT -- Draw at most so many characters in a line; 0 for the width of the screen"""
        self.style.max_width = _limit(count)

    def dot_timer(self, switch: str) -> None:
        """on|off -- Say how long each statement took"""
        self._times = _is_on(switch)

    def dot_bail(self, switch: str) -> None:
        """on|off -- Stop piped input at its first error"""
        self._bails = _is_on(switch)

    def dot_echo(self, switch: str) -> None:
        """on|off -- Print each command before it runs"""
        self._echoes = _is_on(switch)

    def dot_print(self, *words: str) -> None:
        """TEXT -- Print the text"""
        self._print(" ".join(words))

    def dot_read(self, file: str) -> None:
        """FILE -- Run the statements and commands of a file, up to its first error"""
        path = Path(file).expanduser().resolve()
        if path in self._reading:
            raise RnaduckError(f"{file} reads itself, and would never end.")
        with _opening(file, "read"):
            lines = path.open(encoding="utf-8-sig")
        self._reading.append(path)
        try:
            with lines:
                self.run_lines(lines, file)
        finally:
            self._reading.pop()

    def dot_output(self, file: str | None = None) -> None:
        """[FILE] -- Write to this file from now on, or to standard output again"""
        if self._output:
            self._output.close()
        self._output, self._only_once = None, False
        if file not in (None, "stdout"):
            path = Path(file or "").expanduser()
            refuse_to_overwrite(path, self._reading)
            protect_inputs(self.session.connection, path)
            with _opening(str(file), "write"):
                self._output = path.open("wb")

    def dot_once(self, file: str) -> None:
        """FILE -- Write only the next result to this file"""
        self.dot_output(file)
        self._only_once = True

    def dot_exit(self, code: str | None = None) -> None:
        """[CODE] -- Leave, with this exit code"""
        raise Quit(None if code is None else _number(code))

    def dot_quit(self) -> None:
        """-- Leave"""
        raise Quit(None)


def usage_of(command: Callable[..., None]) -> tuple[str, str]:
    arguments, _, meaning = (command.__doc__ or "").partition("--")
    return arguments.strip(), meaning.strip()


@contextlib.contextmanager
def _opening(file: str, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RnaduckError(f"Cannot {verb} {file}: {error.strerror}.") from None


def _hint(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), cutoff=0.5)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def _is_on(switch: str) -> bool:
    if switch.lower() not in ("on", "yes", "true", "1", "off", "no", "false", "0"):
        raise RnaduckError(f"Say on or off, not {switch}.")
    return switch.lower() in ("on", "yes", "true", "1")


def _number(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise RnaduckError(f"Give a whole number, not {text}.")
    return int(text)


def _limit(count: str) -> int | None:
    return UNLIMITED if _number(count) < 0 else _number(count) or None
