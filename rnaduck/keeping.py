"""`--keep`: further columns of `alignments`. They are stored with the shapes, of which each record then has its own."""

import itertools
import re
from collections.abc import Mapping, Sequence

from rnaduck.database import Connection, quote_name
from rnaduck.definitions import is_users_view, renew_views
from rnaduck.errors import RnaduckError
from rnaduck.reads.kept import NAMES, SEQUENCES, SQL_TYPES

_ABOUT = {"name": "The read's name.", "sequence": "The bases, as in SAM.", "quality": "Their qualities, as in SAM."}


def parse_keep(keep: str | Sequence[str]) -> list[str]:
    fields = []
    for word in re.findall(r"[^,\s]+", keep if isinstance(keep, str) else ",".join(keep)):
        if (plural := word.lower().removesuffix("s") + "s") in (NAMES, SEQUENCES):
            fields.append(plural)
        elif not re.fullmatch("[A-Za-z][A-Za-z0-9]", word):
            raise RnaduckError(f"Cannot keep '{word}'. Give names, sequences, or tags of two characters such as MD.")
        elif word != "NH":  # which is always there
            fields.append(word)
    return list(dict.fromkeys(fields))


def make_room(connection: Connection, types: Mapping[str, str]) -> dict[str, str]:
    """Add or widen the columns for these fields and types. Returns each field's column."""
    columns = {}
    for field, wanted in types.items():
        shapes = connection.sql("FROM _rna.shapes")
        stored = dict(zip(shapes.columns, map(str, shapes.types), strict=True))
        # SQL cannot tell NM from nM, so the later one is nM_2.
        taken = {name.lower() for name in stored} | {"nh"}
        names = itertools.chain([field], (f"{field}_{number}" for number in itertools.count(2)))
        column = columns[field] = next(name for name in names if name in stored or name.lower() not in taken)
        if column not in stored:
            connection.execute(f"ALTER TABLE _rna.shapes ADD COLUMN {quote_name(column)} {wanted}")
        elif SQL_TYPES.index(wanted) > SQL_TYPES.index(stored[column]):
            connection.execute(f"ALTER TABLE _rna.shapes ALTER COLUMN {quote_name(column)} TYPE {wanted}")
    if types:
        renew_views(connection, "records", "alignments")
        describe_kept_columns(connection)
    return columns


def describe_kept_columns(connection: Connection) -> None:
    if is_users_view(connection, "alignments"):
        return
    query = """
        SELECT column_name FROM duckdb_columns()
        WHERE (database_name, schema_name, table_name) = (current_database(), 'main', 'alignments') AND comment IS NULL
    """
    for (column,) in connection.execute(query).fetchall():
        about = _ABOUT.get(column, f"The {column[:2]} tag.").replace("'", "''")
        connection.execute(f"COMMENT ON COLUMN alignments.{quote_name(column)} IS '{about}'")
