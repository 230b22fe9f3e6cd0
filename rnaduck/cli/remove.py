"""`rnaduck remove`."""

import click


@click.command("remove")
@click.argument("database", metavar="DB")
@click.argument("samples", metavar="SAMPLE...", nargs=-1, required=True)
def command(database: str, samples: tuple[str, ...]) -> None:
    """Take samples out of a study.

    To keep a sample in the tables but out of the fits, use `rnaduck run --exclude` instead.
    """
    from rnaduck.study import remove

    remove(database, samples)
