"""The database object."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import duckdb

from rnaduck.database import (
    IN_MEMORY,
    explaining_failed_writes,
    format_version,
    open_database,
    open_study,
    require_file,
)
from rnaduck.functions import cancel, register
from rnaduck.migration import advice_on_outdated, bring_up_to_date
from rnaduck.options import LoadOptions, PathLike


class Study:
    """A study in one DuckDB file, with rnaduck's functions at hand. `connect` makes one."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, *, with_functions: bool = True) -> None:
        self.connection = connection
        if with_functions:
            register(connection)

    def load(
        self,
        *files: PathLike | Sequence[PathLike],
        annotation: PathLike | None = None,
        transcript_map: Any = None,
        samples: Any = None,
        counts: Any = None,
        lengths: Any = None,
        exon_counts: Any = None,
        strand: str = "auto",
        fasta: PathLike | None = None,
        aliases: PathLike | None = None,
        keep: str | Sequence[str] = (),
        alignments: bool = True,
        replace: bool = False,
        threads: int | None = None,
        memory: str | None = None,
        scheduler: Any = None,
        progress: bool = False,
    ) -> None:
        """Add an annotation, samples or both. Each sample is loaded whole or not at all; one that is there is skipped.

        Args:
            files: BAM, SAM, CRAM or BLAST files without a sheet. Each becomes a sample named after the file.
            annotation: a GTF, GFF3 or SAF file. If the study has another, its samples are counted again.
            transcript_map: in its place, for reads aligned to transcripts: a table of each transcript's gene.
            samples: a sample sheet, as a path or a data frame, or a list of them.
            counts: a matrix of genes by samples that was counted elsewhere, as a path or a data frame.
            lengths: effective lengths for `counts`, in the same form. They become offsets.
            exon_counts: a matrix of exons by samples.
            strand: `none`, `forward` or `reverse` for every library. `auto` goes by the sheet, or else by the reads.
            fasta: the genome, for the bases of CRAM files. Its path is remembered for `spurious_genes()`.
            aliases: a file of lines `chromosome in the annotation,its name in the reads`.
            keep: further columns for `alignments`: `names`, `sequences`, and tags such as `MD`.
            alignments: whether to store the records. Counts and coverage are there either way.
            replace: whether samples and covariates that are in the study may be overwritten.
            threads: how many cores to use; by default all that the process is allowed.
            memory: the limit for the process while loading, such as `2GB`.
            scheduler: a `dask.distributed` client or a scheduler's address. Its workers then read the files.
            progress: whether to show a progress bar on a terminal.

        >>> db.load(annotation="genes.gtf.gz", samples="samples.csv")
        """
        from rnaduck.loading import load

        options = LoadOptions(
            files=_flat(files),
            annotation=annotation,
            transcript_map=transcript_map,
            samples=samples,
            counts=counts,
            lengths=lengths,
            exon_counts=exon_counts,
            strand=strand,
            fasta=fasta,
            aliases=aliases,
            keep=keep,
            alignments=alignments,
            replace=replace,
            threads=threads,
            memory=memory,
            scheduler=scheduler,
            progress=progress,
        )
        load(self.connection, options)

    def merge(
        self,
        *parts: PathLike | Sequence[PathLike],
        replace: bool = False,
        threads: int | None = None,
        memory: str | None = None,
        progress: bool = False,
    ) -> None:
        """Add the samples of studies that were loaded apart, with the same annotation and settings.

        The parts are left as they are. A sample that is here from the same files is skipped; from others it needs
        `replace`. The other keywords are those of `load`.

        >>> db.merge("c1.duckdb", "c2.duckdb")
        """
        from rnaduck.merging import merge

        merge(self.connection, _flat(parts), replace=replace, threads=threads, memory=memory, progress=progress)

    def remove(self, *samples: str | Sequence[str]) -> None:
        """Take samples out of the study, all or none.

        >>> db.remove("c1")
        """
        from rnaduck.removing import remove

        remove(self.connection, _flat(samples))

    def sql(self, query: str, /, *, params: object = None, **frames: Any) -> duckdb.DuckDBPyRelation:
        """DuckDB's relation for a query, or None for a statement without rows.

        `params` fills the query's `?` or `$name`. Other keywords are Polars, pandas or Arrow frames, which the query
        can use as relations of those names. A relation is lazy, but one with frames runs at once, while they are there.

        >>> db.sql("FROM de('treated', 'control') WHERE padj < ?", params=[0.05]).pl()
        """
        try:
            for name, frame in frames.items():
                self.connection.register(name, frame)
            relation = self.connection.sql(query, params=params)
            return relation.materialize() if frames and relation is not None else relation
        except duckdb.Error as error:
            self._explain(error)
            raise
        finally:
            for name in frames:
                self.connection.unregister(name)

    def close(self) -> None:
        with contextlib.suppress(duckdb.ConnectionException):  # It is closed already.
            cancel(self.connection)
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._explain(error)
        self.close()
        _pass_on_ctrl_c(error)

    def _explain(self, error: BaseException | None) -> None:
        """A name that DuckDB misses may be one that an older file lacks."""
        if isinstance(error, duckdb.CatalogException | duckdb.BinderException):
            advice = advice_on_outdated(self.connection)
            if advice and advice not in str(error):
                error.args = (f"{error}\n{advice}",)


def _pass_on_ctrl_c(error: BaseException | None) -> None:
    """DuckDB turns one that arrives during a query into an error like any other."""
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
        raise KeyboardInterrupt from None


def _flat(arguments: Sequence[Any]) -> list[Any]:
    return [one for given in arguments for one in ([given] if isinstance(given, str | os.PathLike) else given)]


@contextlib.contextmanager
def connect_to_load(path: PathLike, *, with_functions: bool = True) -> Iterator[Study]:
    """As `connect`, but a file that is made here is removed again if an error leaves it empty.

    Adding the functions takes longer than loading a small file, and only queries need them.
    """
    is_new = os.fspath(path) != IN_MEMORY and not os.path.lexists(path)
    with _open(os.fspath(path), read_only=False, with_functions=with_functions) as study:
        try:
            yield study
            # Closing would do it too, but say nothing if the disk is full, and a job would end with half a file.
            with explaining_failed_writes():
                study.connection.execute("CHECKPOINT")
        except BaseException:
            with contextlib.suppress(duckdb.Error):
                if is_new and format_version(study.connection) is None:
                    Path(path).unlink()
                    Path(f"{os.fspath(path)}.wal").unlink(missing_ok=True)
            raise


def connect(path: PathLike | None = None, *, read_only: bool = False) -> Study:
    """Open a study, or start one. Without a path it is in memory. Several processes can share one with `read_only`.

    A study of an older rnaduck is upgraded, unless it is opened read-only.

    >>> with rnaduck.connect("study.duckdb") as db:
    ...     db.sql("FROM counts").pl()
    """
    name = IN_MEMORY if path is None else os.fspath(path)
    if read_only and name != IN_MEMORY:
        require_file(name)
    return _open(name, read_only=read_only, with_functions=True)


def _open(name: str, *, read_only: bool, with_functions: bool) -> Study:
    connection = open_database(name, read_only=read_only)
    try:
        if not read_only:
            bring_up_to_date(connection)
        return Study(connection, with_functions=with_functions)
    except BaseException as error:
        connection.close()
        _pass_on_ctrl_c(error)
        raise


def merge(database: PathLike, *parts: PathLike | Sequence[PathLike], **options: Any) -> None:
    """`Study.merge` on a file, which is made if need be.

    >>> rnaduck.merge("study.duckdb", ["c1.duckdb", "c2.duckdb"])
    """
    with connect_to_load(database, with_functions=False) as study:
        study.merge(*parts, **options)


def remove(database: PathLike, *samples: str | Sequence[str]) -> None:
    """`Study.remove` on a file.

    >>> rnaduck.remove("study.duckdb", "c1")
    """
    require_file(database)
    with connect_to_load(database, with_functions=False) as study:
        study.remove(*samples)


def upgrade(path: PathLike) -> None:
    """Bring a study up to date with this rnaduck, and put back those of its views and macros that were dropped.

    >>> rnaduck.upgrade("study.duckdb")
    """
    with contextlib.closing(open_study(path)) as connection:
        bring_up_to_date(connection, always=True)
