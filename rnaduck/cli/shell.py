"""`rnaduck shell`."""

import click


@click.command("shell")
@click.argument("database", metavar="[DB]", default=":memory:")
@click.option("--read-only", "-readonly", is_flag=True, help="Change nothing, and let others read the study meanwhile.")
@click.pass_context
def command(context: click.Context, database: str, read_only: bool) -> None:
    """Query a study in a shell like DuckDB's, with all functions.

    A script may be piped in. In the shell, .help lists the commands.
    """
    from rnaduck.shell import run_shell

    context.exit(run_shell(database, read_only=read_only))
