"""The views, macros and stubs that a study stores, and how they are replaced without harm to the user's own."""

import functools
import hashlib
import re
from collections.abc import Iterable

from rnaduck import database as db
from rnaduck.catalog import script, scripts
from rnaduck.functions import stub_statements

DIGEST = "definitions"  # a setting

_OBJECTS = f"SELECT * FROM ({script('steps/stored_objects')})"
_IS_OURS = "(schema_name = '_rna' OR (name, mark) IN (SELECT (name, mark) FROM _rna.definitions))"
_SUBJECT = re.compile(r"^(?:CREATE OR REPLACE|COMMENT ON) (VIEW|MACRO)(?: TABLE)? (\w+)[\s(]", re.MULTILINE)

Name = tuple[str, str]  # VIEW or MACRO, which do not clash with each other, and a name in lower case


@functools.cache
def _definitions() -> list[str]:
    return [*scripts("rules", "annotation", "views", "queries"), *stub_statements()]


@functools.cache
def digest() -> str:
    """Of all the SQL that this package would store."""
    return hashlib.sha256("\n".join([*scripts("tables", "classes"), *_definitions()]).encode()).hexdigest()


def replace_definitions(connection: db.Connection) -> list[str]:
    """To be called in a transaction. Returns the names that stay the user's, though rnaduck has a use for them."""
    for row in db.rows_of(connection, f"{_OBJECTS} WHERE kind != 'TABLE' AND {_IS_OURS}"):
        connection.execute(f"DROP {row['kind']} {_in_study(connection, row['name'], row['schema_name'])}")
    users = _users_objects(connection)
    taken = users.keys() & {name for text in _definitions() for name in _subjects(text)}
    # A view is checked against those that it reads, and the user's may have other columns. So ours stands in.
    read = set(re.findall(r"\w+", " ".join(re.findall("-- Reads: (.*)", "\n".join(_definitions())))))
    hidden = [users[kind, name] for kind, name in taken if kind == "VIEW" and name in read]
    for row in hidden:
        _rename(connection, row["kind"], row["name"], f"_rna_{row['name']}")
    _define(connection, _definitions(), taken - {_name_of(row) for row in hidden})
    for row in hidden:
        connection.execute(f"DROP VIEW {_in_study(connection, row['name'])}")
        _rename(connection, row["kind"], f"_rna_{row['name']}", row["name"])
    public = db.rows_of(connection, f"{_OBJECTS} WHERE schema_name = 'main'")
    ours = [row for row in public if _name_of(row) not in users and row["kind"] != "TABLE"]
    connection.execute("DELETE FROM _rna.definitions")
    connection.execute(
        "INSERT INTO _rna.definitions SELECT unnest(?), unnest(?)",
        [[row["name"] for row in ours], [row["mark"] for row in ours]],
    )
    db.set_setting(connection, DIGEST, digest())
    return sorted(name for _, name in taken)


def renew_views(connection: db.Connection, *names: str) -> None:
    """Make these views again after a change to the columns beneath them, unless the user has replaced them."""
    _define(connection, [script(f"views/{name}") for name in names], set(_users_objects(connection)))


def is_users_view(connection: db.Connection, name: str) -> bool:
    return ("VIEW", name) in _users_objects(connection)


def _define(connection: db.Connection, texts: Iterable[str], taken: set[Name]) -> None:
    connection.execute("\n".join(text for text in texts if not _subjects(text) & taken))


def _subjects(text: str) -> set[Name]:
    return set(_SUBJECT.findall(text))


def _users_objects(connection: db.Connection) -> dict[Name, db.Row]:
    return {_name_of(row): row for row in db.rows_of(connection, f"{_OBJECTS} WHERE NOT {_IS_OURS}")}


def _name_of(row: db.Row) -> Name:
    return "MACRO" if row["kind"].startswith("MACRO") else "VIEW", row["name"].lower()


def _in_study(connection: db.Connection, name: str, schema: str = "main") -> str:
    """A bare name would find a temporary object first."""
    return ".".join(map(db.quote_name, (db.value_of(connection, "SELECT current_database()"), schema, name)))


def _rename(connection: db.Connection, kind: str, old: str, new: str) -> None:
    connection.execute(f"ALTER {kind} {_in_study(connection, old)} RENAME TO {db.quote_name(new)}")
