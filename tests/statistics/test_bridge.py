"""How table functions find their input, and what they leave behind."""

import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

import rnaduck
from rnaduck import RnaduckWarning
from rnaduck.catalog import script
from rnaduck.functions import cancel, register, stub_statements
from rnaduck.udfs import bridge
from rnaduck.udfs import voom as voom_module
from tests.statistics.inputs import columns, load_simulated

DE = "FROM de('treated', 'control')"


def de_with(arguments):
    return f"FROM de('treated', 'control', {arguments})"


def make_study(path, name="usual", *statements):
    """As much of a study as the functions read."""
    with duckdb.connect(path) as connection:
        load_simulated(connection, name)
        connection.execute("""
            CREATE SCHEMA _rna;
            CREATE TABLE _rna.format AS SELECT 1 AS version;
            CREATE TABLE _rna.settings (name VARCHAR, value VARCHAR);
            CREATE TABLE _rna.excluded_samples (sample_id VARCHAR);
            CREATE VIEW genes AS SELECT DISTINCT gene_id, upper(gene_id) AS gene_name FROM counts;
        """)
        for statement in [script("views/attached_studies"), *stub_statements(), *statements]:
            connection.execute(statement)
    return path


def opened(path):
    connection = duckdb.connect(path, read_only=True)
    register(connection)
    return connection


@pytest.mark.parametrize("threads", [1, 4])
def test_row_order_does_not_matter(connection, simulated, threads):
    load_simulated(connection, "usual")
    connection.execute(f"SET threads = {threads}")
    shuffled = "WITH c AS (FROM counts ORDER BY hash(count, gene_id)), s AS (FROM samples ORDER BY hash(sample_id)) "
    assert columns(connection, shuffled + de_with("source := 'c', sheet := 's'")) == columns(simulated, DE)


def test_a_source_of_many_batches_fills_the_right_cells(connection):
    connection.execute("""
        CREATE TABLE c AS SELECT i % 7 AS sample_id, i // 7 AS gene_id, hash(i) % 1000 / 8 AS count
        FROM range(280000) AS r(i) ORDER BY hash(i + 1);
        CREATE TABLE s AS SELECT DISTINCT sample_id FROM c;
    """)
    ours = connection.execute("SELECT sample_id, library_size FROM norm_factors(source := 'c', sheet := 's')")
    assert (
        ours.fetchall()
        == connection.execute("SELECT sample_id::TEXT, sum(count) FROM c GROUP BY 1 ORDER BY 1").fetchall()
    )


def test_only_the_sheets_samples_are_used(simulated):
    subset = columns(simulated, "WITH s AS (FROM samples WHERE batch < 3) " + de_with("sheet := 's'"))
    simulated.execute(
        "DELETE FROM samples WHERE batch = 3; DELETE FROM counts WHERE sample_id NOT IN (SELECT sample_id FROM samples)"
    )
    assert columns(simulated, DE) == subset


@pytest.mark.parametrize("name", ["answer", "counted", "gene", "genes", "listed", "matrix", "sheet", "source", "test"])
def test_a_cte_may_have_any_name(simulated, name):
    query = f"WITH {name} AS (FROM counts) " + de_with(f"source := '{name}'")
    assert columns(simulated, query) == columns(simulated, DE)


def test_a_covariate_may_have_the_name_of_an_argument(simulated):
    names = "condition AS study, 1 AS source, 2 AS sheet, 3 AS design, 4 AS options, 5 AS covariates"
    query = f"WITH s AS (SELECT sample_id, {names} FROM samples) " + de_with("'study', sheet := 's'")
    assert columns(simulated, query) == columns(simulated, DE)


def test_two_calls_in_one_query_and_prepared_arguments(simulated):
    both = "SELECT max(abs(up.log2fc + down.log2fc)) FROM de(?, ?) up JOIN de(?, ?) down USING (gene_id)"
    assert simulated.execute(both, ["treated", "control", "control", "treated"]).fetchall() == [(0,)]
    assert not bridge._calls


def test_queries_run_side_by_side(simulated):
    def fit(threshold):
        with simulated.cursor() as cursor:
            register(cursor)
            return columns(cursor, de_with(f"min_log2fc := {threshold}"))

    thresholds = [0, 0.25, 0.5, 1] * 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, thresholds)) == [fit(threshold) for threshold in thresholds]


def test_registering_again_keeps_a_transaction(simulated):
    simulated.execute("DELETE FROM counts WHERE gene_id = 'g001'")
    register(simulated)
    assert len(columns(simulated, DE)["gene_id"]) == 119


def test_registering_imports_nothing_heavy():
    code = (
        "import duckdb, sys; from rnaduck.functions import register; register(duckdb.connect());"
        "print(sorted({'numba', 'pandas', 'pyarrow', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_test_does_not_import_pandas():
    code = (
        "import rnaduck, sys; from tests.statistics.inputs import load_simulated; study = rnaduck.connect();"
        f"load_simulated(study.connection, 'usual'); study.sql({DE!r}).fetchall(); print('pandas' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.stdout.endswith("False\n")  # after DuckDB's progress bar, on a slow machine


def test_a_studys_macros_work_outside_it_and_hide_no_others(tmp_path):
    with rnaduck.connect(tmp_path / "x.duckdb") as study:
        case = Path(__file__).parents[1] / "cases" / "pairs_vote"
        study.load(case / "reads.sam", annotation=case / "genes.gtf", strand="none")
        counts = study.sql("FROM counts ORDER BY ALL").fetchall()
        temporary = "SELECT function_name FROM duckdb_functions() WHERE database_name = 'temp'"
    with rnaduck.connect(tmp_path / "x.duckdb") as study:
        assert ("count_genes",) not in study.sql(temporary).fetchall()
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{tmp_path}/x.duckdb'; CREATE MACRO fragments_of(gene) AS TABLE SELECT 'mine'")
        register(connection)
        assert connection.execute("FROM count_genes(study := 'x') ORDER BY ALL").fetchall() == counts
        assert connection.execute("FROM fragments_of('g')").fetchall() == [("mine",)]
        pairs = "WITH r(chrom, start, stop) AS (VALUES ('1', 1, 5), ('1', 6, 9)) FROM overlap_join('r', 'r')"
        assert len(connection.execute(pairs).fetchall()) == 2


def test_an_error_frees_the_matrix(simulated):
    with pytest.raises(duckdb.Error, match="levels"):
        columns(simulated, "FROM de('treated', 'nothing')")
    assert not bridge._calls


def pause_filling(monkeypatch, action):
    find = bridge._find

    def find_after_action(handle):
        action()
        return find(handle)

    monkeypatch.setattr(bridge, "_find", find_after_action)


def test_cancelling_frees_the_matrix(simulated, monkeypatch):
    pause_filling(monkeypatch, lambda: cancel(simulated))
    with pytest.raises(duckdb.Error):
        columns(simulated, DE)
    assert not bridge._calls


@pytest.mark.parametrize("then", ["query", "drop"])
def test_a_bare_interrupt_leaves_the_matrix_only_until_the_next_fit(monkeypatch, then):
    held = [duckdb.connect()]
    register(held[0])
    load_simulated(held[0], "usual")
    pause_filling(monkeypatch, lambda: held[0].interrupt())
    with pytest.raises(duckdb.InterruptException):
        held[0].execute(DE).fetchall()
    monkeypatch.undo()
    assert len(bridge._calls) == 1
    if then == "query":
        columns(held[0], DE)
    else:
        held.clear()
        gc.collect()
    assert not bridge._calls


def test_cancelling_stops_a_running_fit(simulated, monkeypatch):
    test, finished = voom_module.voom_test, threading.Event()

    def cancelled_test(*arguments):
        cancel(simulated)
        test(*arguments)
        finished.set()

    monkeypatch.setattr(voom_module, "voom_test", cancelled_test)
    with pytest.raises(duckdb.Error):
        columns(simulated, de_with("method := 'voom'"))
    assert not finished.is_set()


def test_a_study_gives_names_defaults_and_exclusions(simulated, tmp_path):
    study = opened(
        make_study(
            tmp_path / "study.duckdb",
            "usual",
            "INSERT INTO _rna.settings VALUES ('variable', 'genotype'), ('design', '~ condition + genotype')",
            "INSERT INTO _rna.excluded_samples VALUES ('s03')",
        )
    )
    simulated.execute("DELETE FROM samples WHERE sample_id = 's03'")
    expected = columns(simulated, "FROM de('ko', 'WT', 'genotype', '~ condition + genotype')")
    expected["gene_name"] = [gene.upper() for gene in expected["gene_id"]]
    assert columns(study, "FROM de('ko', 'WT')") == expected
    assert columns(study, "WITH genes AS (FROM samples) FROM de('ko', 'WT', sheet := 'genes')") == expected
    with pytest.warns(RnaduckWarning, match="stored design .* does not have donor"):
        alone = columns(study, "SELECT pvalue FROM de('a', 'c', 'donor')")
    assert alone == columns(simulated, "SELECT pvalue FROM de('a', 'c', 'donor')")


@pytest.mark.filterwarnings("ignore:Only .* genes")
@pytest.mark.parametrize("current", ["memory", "one"])
def test_several_studies_need_a_name(connection, tmp_path, current):
    connection.execute(f"""
        ATTACH '{make_study(tmp_path / "one.duckdb")}' (READ_ONLY);
        ATTACH '{make_study(tmp_path / "two.duckdb", "tiny")}' AS "my ""other"" one" (READ_ONLY);
        USE {current};
    """)
    with pytest.raises(duckdb.Error, match="study := 'name'"):
        columns(connection, DE)
    with pytest.raises(duckdb.Error, match="No study is attached as 'three'"):
        columns(connection, de_with("study := 'three'"))
    for arguments, genes in [
        ("study := 'one'", 120),
        ("""study := 'my "other" one'""", 9),
        ("""study := 'my "other" one', source := 'counts'""", 9),
        ("study := 'one', source := 'few'", 30),
    ]:
        few = "WITH few AS (FROM one.counts WHERE gene_id <= 'g030') "
        assert len(columns(connection, few + de_with(arguments))["gene_id"]) == genes


def test_the_stock_shell_is_told_where_to_go(tmp_path):
    shell = Path(sys.executable).with_name("duckdb")
    query = de_with("within := {genotype: 'WT'}")
    result = subprocess.run([shell, make_study(tmp_path / "study.duckdb"), query], capture_output=True, text=True)
    assert "de() needs Python. Run the query with `rnaduck sql`" in result.stderr


def test_a_variable_may_have_the_name_of_a_cte(simulated):
    mine = simulated.sql("WITH mine AS (FROM counts) FROM norm_factors(source := 'mine')")
    assert len(mine.fetchall()) == 12
