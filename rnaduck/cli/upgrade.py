"""`rnaduck upgrade`."""

import click


@click.command("upgrade")
@click.argument("database", metavar="DB")
def command(database: str) -> None:
    """Bring a study up to date with this rnaduck.

    Any command that writes to DB does so too. This one also puts back views and macros that were dropped.
    """
    from rnaduck.study import upgrade

    upgrade(database)
