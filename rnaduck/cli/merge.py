"""`rnaduck merge`."""

from typing import Any

import click

from rnaduck.cli.load import limit_options


@click.command("merge")
@click.argument("database", metavar="DB")
@click.argument("parts", metavar="PART...", nargs=-1, required=True)
@click.option("--replace", is_flag=True, help="Overwrite samples and covariates that are in the study.")
@limit_options
def command(database: str, parts: tuple[str, ...], **options: Any) -> None:
    """Merge studies that were loaded apart into one.

    Each PART is a file made by `rnaduck load`, with the same annotation and settings. DB is made if it does not exist.
    """
    from rnaduck.study import merge

    merge(database, parts, progress=True, **options)
