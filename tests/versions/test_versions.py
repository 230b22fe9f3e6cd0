"""The format promise, on a study written by each format version."""

import json
import lzma
import subprocess
import sys
import warnings

import duckdb
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck import RnaduckError, RnaduckWarning, migration
from rnaduck.cli import commands, upgrade
from rnaduck.database import FORMAT_VERSION, format_version
from tests.versions.make import CALLS, FOLDER, summary

pytestmark = pytest.mark.filterwarnings("ignore:Only .* genes have enough")

OLDER = range(1, FORMAT_VERSION)
DEFINITIONS = """
SELECT schema_name, view_name, sql, comment FROM duckdb_views() WHERE database_name = current_database()
UNION SELECT schema_name, function_name, macro_definition, NULL FROM duckdb_functions()
WHERE database_name = current_database()
"""


def unpack(folder, version):
    path = folder / f"v{version}.duckdb"
    path.write_bytes(lzma.decompress((FOLDER / f"{version}.duckdb.xz").read_bytes()))
    return path


def check_answers(connection, version, attached=None):
    for relation, expected in json.loads((FOLDER / f"{version}.json").read_text()).items():
        if "(" in relation:
            relation = relation.format(f"study := '{attached}'" if attached else "study := NULL")
            relation = relation.replace("'degradation'", f"'{attached}.degradation'") if attached else relation
        elif attached:
            relation = f"{attached}.{relation}"
        found = summary(connection, relation, list(expected))
        assert found == {name: pytest.approx(value, rel=1e-4) for name, value in expected.items()}, relation


def layout(connection):
    """Of the tables in `_rna`, without the column that the fixtures keep."""
    query = """
        SELECT table_name, list((column_name, data_type, is_nullable) ORDER BY column_index)
        FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
        WHERE database_name = current_database() AND (schema_name = '_rna' OR table_name = 'provenance')
            AND column_name != 'AS'
        GROUP BY ALL
    """
    return dict(connection.execute(query).fetchall())


@pytest.fixture(scope="module")
def fresh():
    connection = duckdb.connect()
    migration.create_study(connection)
    return connection


@pytest.fixture
def old(tmp_path):
    return unpack(tmp_path, 1)


def test_no_table_changes_without_a_new_version(tmp_path, fresh):
    with duckdb.connect(unpack(tmp_path, FORMAT_VERSION)) as connection:
        stored, now = layout(connection), layout(fresh)
    assert {name: now.get(name) for name in stored} == stored, (
        "A stored table has changed. If this version is released, raise FORMAT_VERSION. Put the steps in "
        "sql/migrations, and run `python -m tests.versions.make`."
    )


@pytest.mark.parametrize("version", OLDER)
def test_an_older_study_is_upgraded_whole(tmp_path, fresh, version):
    path = unpack(tmp_path, version)
    with rnaduck.connect(path) as study:
        assert format_version(study.connection) == FORMAT_VERSION
        assert layout(study.connection) == layout(fresh)
        different = set(study.sql(DEFINITIONS).fetchall()) ^ set(fresh.sql(DEFINITIONS).fetchall())
        assert {name for _, name, *_ in different} == {"noted_counts", "twice"}
        check_answers(study.connection, version)
        assert study.sql("SELECT twice(2), count(*) FROM provenance WHERE step = 'upgrade'").fetchall() == [(4, 1)]
        kept = "SELECT comment FROM duckdb_columns() WHERE (table_name, column_name) = ('alignments', 'AS')"
        assert study.sql(kept).fetchall() == [("The AS tag.",)]
    before = path.read_bytes()
    rnaduck.connect(path).close()
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", OLDER)
def test_an_upgraded_study_is_counted_again_from_its_alignments(tmp_path, version):
    with rnaduck.connect(unpack(tmp_path, version)) as study, pytest.warns(RnaduckWarning):
        wanted = study.sql("FROM count_genes(strand := 'forward') ORDER BY ALL").fetchall()
        assert wanted != study.sql("FROM counts ORDER BY ALL").fetchall()
        study.load(strand="forward", replace=True)
        assert study.sql("FROM counts ORDER BY ALL").fetchall() == wanted


@pytest.mark.parametrize("version", OLDER)
@pytest.mark.parametrize("attached", [None, "old"])
def test_an_older_study_answers_untouched(tmp_path, version, attached):
    path = unpack(tmp_path, version)
    before = path.read_bytes()
    with rnaduck.connect(None if attached else path, read_only=True) as study:
        if attached:
            study.sql(f"ATTACH '{path}' AS old (READ_ONLY)")
        check_answers(study.connection, version, attached)
        with pytest.raises(duckdb.CatalogException, match=rf"rnaduck upgrade .*v{version}\.duckdb"):
            study.sql(f"FROM {attached or f'v{version}'}._rna.not_yet")
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_the_command_line_advises_the_upgrade_and_makes_it(old):
    query = ["sql", str(old), "FROM _rna.definitions"]
    refused = CliRunner().invoke(commands, query)
    assert (refused.exit_code, refused.output.count("rnaduck upgrade")) == (1, 1)
    assert CliRunner().invoke(upgrade.command, [str(old)]).exit_code == 0
    assert CliRunner().invoke(commands, query).exit_code == 0
    assert "upgrade" not in CliRunner().invoke(commands, ["sql", str(old), "FROM nothing"]).output


def test_a_failed_upgrade_changes_nothing(old, monkeypatch):
    monkeypatch.setattr(migration.db, "record_step", lambda *_: 1 / 0)
    with duckdb.connect(old) as connection:
        before = layout(connection), sorted(connection.sql(DEFINITIONS).fetchall())
    with pytest.raises(ZeroDivisionError):
        rnaduck.connect(old)
    with duckdb.connect(old) as connection:
        assert (layout(connection), sorted(connection.sql(DEFINITIONS).fetchall())) == before
        assert format_version(connection) == 1


def test_users_keep_names_that_rnaduck_uses(old):
    with duckdb.connect(old) as connection:
        connection.execute("""
            CREATE OR REPLACE VIEW counts AS SELECT 'view' AS mine;
            DROP VIEW qc;
            CREATE TABLE QC AS SELECT 'table' AS mine;
            CREATE INDEX by_mine ON qc (mine);
            CREATE OR REPLACE MACRO roc() AS TABLE SELECT 'macro' AS mine;
        """)
    mine = "FROM counts UNION ALL FROM qc UNION ALL FROM roc()"
    for _ in range(2):
        with pytest.warns(RnaduckWarning, match="your own counts, qc, roc,"):
            rnaduck.study.upgrade(old)
        with rnaduck.connect(old) as study:
            assert study.sql(mine).fetchall() == [("view",), ("table",), ("macro",)]
    with rnaduck.connect(old) as study:
        study.sql("ALTER VIEW counts RENAME TO my_counts; DROP TABLE qc; DROP MACRO TABLE roc")
    rnaduck.study.upgrade(old)
    with rnaduck.connect(old) as study:
        assert len(study.sql("FROM qc, my_counts")) == 4


def test_views_follow_the_package_without_a_new_version(tmp_path):
    path = unpack(tmp_path, FORMAT_VERSION)
    with warnings.catch_warnings(action="error"):
        rnaduck.study.upgrade(path)  # None of ours is taken for the user's.
    with rnaduck.connect(path) as study:
        study.sql("""
            CREATE OR REPLACE VIEW _rna.read_libraries AS SELECT 'stale' AS sample_id;
            CREATE VIEW retired AS SELECT 1;
            INSERT INTO _rna.definitions VALUES ('retired', left(md5('VIEW'), 12));
            DROP TABLE _rna.excluded_samples;
            UPDATE _rna.settings SET value = 'another' WHERE name = 'definitions';
        """)
    with rnaduck.connect(path) as study:
        assert (len(study.sql("FROM _rna.read_libraries")), len(study.sql("FROM _rna.excluded_samples"))) == (4, 0)
        assert not study.sql("FROM duckdb_views() WHERE view_name = 'retired'").fetchall()


def test_a_newer_study_is_refused_untouched_with_its_log(old):
    crash = "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); c.execute(sys.argv[2]); os._exit(0)"
    subprocess.run([sys.executable, "-c", crash, old, "UPDATE _rna.format SET version = 99"], check=True)
    before = {path: path.read_bytes() for path in old.parent.iterdir()}
    assert len(before) == 2
    for read_only in (False, True):
        with pytest.raises(RnaduckError, match="format version 99"):
            rnaduck.connect(old, read_only=read_only)
    assert {path: path.read_bytes() for path in old.parent.iterdir()} == before


def test_functions_refuse_a_newer_study_that_is_attached(tmp_path, fresh):
    marks = "SELECT view_name FROM duckdb_views() WHERE view_name LIKE 'newer_than_%'"
    assert {name for (name,) in fresh.sql(marks).fetchall()} == {f"newer_than_{n}" for n in range(2, FORMAT_VERSION)}
    with rnaduck.connect() as study:
        study.sql(f"ATTACH '{unpack(tmp_path, FORMAT_VERSION)}' AS later")
        study.sql(f"CREATE VIEW later._rna.newer_than_{FORMAT_VERSION} AS SELECT 1")
        for call in CALLS:
            with pytest.raises(duckdb.Error, match="later has a newer format"):
                study.sql("FROM " + call.format("study := 'later'")).fetchall()
        study.sql("USE later")
        with pytest.raises(duckdb.Error, match="later has a newer format"):
            study.sql("FROM de('treated', 'control')").fetchall()
