"""The catalogue describes all that is public, and the SQL reference is what it says today."""

from pathlib import Path

import pytest

import rnaduck
from rnaduck import reference


@pytest.fixture(scope="module")
def connection():
    with rnaduck.connect() as study:
        reference.create_whole_study(study.connection)
        yield study.connection


def test_the_page_is_not_stale():
    page = (Path(__file__).parents[1] / "docs" / "sql-reference.md").read_text(encoding="utf-8")
    assert page == reference.reference_page(), "Run: python -m rnaduck.reference > docs/sql-reference.md"


def test_all_that_is_public_has_a_comment(connection):
    relations = reference.relations(connection)
    assert {"counts", "samples", "de_results"} <= {relation.name for relation in relations}
    assert [one.name for one in (*relations, *reference.functions(connection)) if not one.comment] == []
    assert [(one.name, name) for one in relations for name, _, comment in one.columns if not comment] == []


def test_the_functions_and_parameters_are_duckdbs(connection):
    macros = connection.execute("""
        SELECT DISTINCT function_name, parameters, function_type = 'table_macro' FROM duckdb_functions()
        WHERE NOT internal AND schema_name = 'main' AND NOT starts_with(function_name, '_') ORDER BY ALL
    """).fetchall()
    ours = reference.functions(connection)
    assert [(one.name, [parameter.split()[0] for parameter in one.parameters], one.is_table) for one in ours] == macros
    assert "dimensions := [1, 2]" in next(one for one in ours if one.name == "mds").parameters
