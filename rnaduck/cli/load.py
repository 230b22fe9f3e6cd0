"""`rnaduck load`, and the options that `run` shares with it."""

import functools
from collections.abc import Callable
from typing import Any

import click

# Each is passed on under its own name: `scheduler` and the limits to `using`, the rest to `Study.load`.
_OPTIONS = [
    click.option("--annotation", metavar="GTF", help="Genes, as GTF, GFF3 or SAF."),
    click.option("--transcript-map", metavar="TABLE", help="In its place, for reads on transcripts: each one's gene."),
    click.option("--samples", metavar="SHEET", multiple=True, help="A sample sheet. Several are joined by sample."),
    click.option("--counts", metavar="MATRIX", help="Gene counts made elsewhere."),
    click.option("--lengths", metavar="MATRIX", help="Effective lengths for --counts. They become offsets."),
    click.option("--exon-counts", metavar="MATRIX", help="Exon counts made elsewhere."),
    click.option(
        "--strand",
        type=click.Choice(["auto", "none", "forward", "reverse"], case_sensitive=False),
        default="auto",
        help="The strand of every library. By default the sheet or the reads decide.",
    ),
    click.option("--fasta", metavar="FASTA", help="The genome, for CRAM files and for finding silent copies."),
    click.option("--aliases", metavar="FILE", help="Lines of: chromosome in the annotation,its name in the reads."),
    click.option("--keep", metavar="FIELDS", multiple=True, help="More columns for alignments: names,sequences,MD."),
    click.option("--no-alignments", "alignments", flag_value=False, default=True, help="Do not store the records."),
    click.option("--replace", is_flag=True, help="Overwrite samples and covariates that are in the study."),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers then read the files."),
]
_LIMITS = [
    click.option(
        "--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use. By default all that the job may."
    ),
    click.option("--memory", metavar="SIZE", help="Memory for the process, such as 4GB. By default the job's."),
]


def limit_options(function: Callable[..., None]) -> Callable[..., None]:
    """They hold for all that the command does."""

    @functools.wraps(function)
    def limited(threads: int | None, memory: str | None, scheduler: str | None = None, **options: Any) -> None:
        from rnaduck.resources import using

        with using(threads=threads, memory=memory, scheduler=scheduler):
            function(**options)

    return _with_options(limited, _LIMITS)


def load_options(function: Callable[..., None]) -> Callable[..., None]:
    return _with_options(limit_options(function), _OPTIONS)


def _with_options(function: Callable[..., None], options: list[Any]) -> Callable[..., None]:
    for option in reversed(options):
        function = option(function)
    return function


@click.command("load")
@click.argument("database", metavar="DB")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@load_options
def command(database: str, files: tuple[str, ...], **options: Any) -> None:
    """Load an annotation and samples into a study.

    DB is made if it does not exist. Each FILE (BAM, SAM or CRAM; - for standard input) becomes a sample named after it.
    """
    from rnaduck.study import connect_to_load

    with connect_to_load(database, with_functions=False) as study:
        study.load(*files, progress=True, **options)
