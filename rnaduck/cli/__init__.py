"""The command line. Each command is a module here, and a thin call to a public function."""

import gc
import importlib
import logging
import os
import sys
import warnings
from typing import Any

import click

from rnaduck.errors import RnaduckError, RnaduckWarning
from rnaduck.version import __version__

_COMMANDS = [
    "demo",
    "run",
    "load",
    "merge",
    "remove",
    "upgrade",
    "count",
    "sql",
    "shell",
    "report",
    "export",
    "simulate",
    "train",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"rnaduck.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        """A user's mistake, or the machine's, ends in one message and no traceback."""
        with warnings.catch_warnings():
            warnings.simplefilter("always", RnaduckWarning)
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
            try:
                return super().invoke(ctx)
            except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
                raise
            except Exception as error:
                import duckdb

                if isinstance(error, RnaduckError | duckdb.Error | OSError):
                    raise click.ClickException(str(error)) from None
                raise


def _say(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="rnaduck")
def commands() -> None:
    """A bulk RNA-seq study in one DuckDB file."""


def main() -> None:
    # Work is spread over cores by gene or by batch. BLAS's own threads would only spin while they wait.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Importing numba makes so many objects that looking for cycles among them would take a tenth of the start.
    gc.set_threshold(50_000)
    logger = logging.getLogger("rnaduck")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notices())
    commands(prog_name="rnaduck")
