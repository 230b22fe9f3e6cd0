"""No output replaces a study, or a file that it was made from."""

import warnings
from pathlib import Path

from rnaduck.database import Connection, format_version
from rnaduck.errors import RnaduckError
from rnaduck.files import refuse_to_overwrite

_DATABASES = "SELECT path FROM duckdb_databases() WHERE path IS NOT NULL"
# A checksum ends in the file's size.
_INPUTS = """
    SELECT path, checksum FROM _rna.libraries WHERE path IS NOT NULL
    UNION
    SELECT unnest(map_entries(checksums::MAP(VARCHAR, VARCHAR)), recursive := true) FROM main.provenance
"""
_LARGEST_SHEET = 4 << 20


def protect_inputs(connection: Connection, output: Path) -> None:
    """Refuse an output that is an attached database, or an input of the current study, also after a move."""
    databases = [Path(path) for (path,) in connection.execute(_DATABASES).fetchall()]
    refuse_to_overwrite(output, databases)
    if output.resolve() in (Path(f"{path.resolve()}.wal") for path in databases):
        raise RnaduckError(f"{output} is the study's write-ahead log. Choose another name for the output.")
    if not output.is_file() or format_version(connection) is None:
        return
    size, name = output.stat().st_size, output.resolve().name
    inputs = [(Path(path), str(checksum)) for path, checksum in connection.execute(_INPUTS).fetchall()]
    is_moved = any(path.name == name and checksum.endswith(f":{size}") for path, checksum in inputs)
    refuse_to_overwrite(output, [output] if is_moved else [path for path, _ in inputs])
    if size <= _LARGEST_SHEET and _is_sample_sheet(connection, output):
        raise RnaduckError(
            f"{output} is a sample sheet of this study, and would be overwritten. Choose another name for the output."
        )


def _is_sample_sheet(connection: Connection, path: Path) -> bool:
    """A study does not record its sheets, so one is known by what it says."""
    from rnaduck.sheets import read_sheets
    from rnaduck.tables.grid import read_grid

    try:
        with warnings.catch_warnings(action="ignore"):
            headings = set(read_grid(path, "sample sheet", ["sampleid"], _LARGEST_SHEET).headings)
            sheet = read_sheets([path], needs_files=False)
    except RnaduckError:
        return False
    stored = connection.sql("FROM main.samples").to_arrow_table()
    columns, covariates = set(stored.column_names), set(sheet.samples.column_names[1:])
    if set(sheet.samples["sample_id"].to_pylist()).isdisjoint(stored["sample_id"].to_pylist()):
        return False
    is_earlier_output = "sample_id" in headings and (headings <= columns or not covariates <= columns)
    return bool(sheet.libraries or covariates & columns) and not is_earlier_output
