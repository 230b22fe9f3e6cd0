"""`rnaduck shell`: the habits of DuckDB's shell, with the functions that need Python."""

import contextlib
import io
import sys

from rnaduck.querying import Session
from rnaduck.shell.interpreter import Interpreter, Quit
from rnaduck.version import __version__


def run_shell(database: str, *, read_only: bool = False) -> int:
    """Run what is typed or piped in, and return the exit code: for a script, 1 if any of it failed."""
    with contextlib.closing(Session(database, read_only=read_only)) as session, Interpreter(session) as shell:
        try:
            if not sys.stdin.isatty():
                shell.run_lines(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig"), "The input")
                return int(shell.has_failed)
            from rnaduck.shell.prompt import converse

            print(f'rnaduck {__version__}. Enter ".help" for hints, and Ctrl-D to leave.', file=sys.stderr)
            if session.obstacle:
                print(f"Opened for reading only. {session.obstacle}", file=sys.stderr)
            converse(shell)
        except Quit as leaving:
            return int(shell.has_failed and not sys.stdin.isatty()) if leaving.code is None else leaving.code
    return 0
