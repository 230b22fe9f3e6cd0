"""rnaduck inside an application: its connection, its tables, its threads, and several studies at once.

The functions are taken from the catalogue, so a new one is tested too. It may need a value in EXAMPLES.
"""

import hashlib
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import rnaduck
from rnaduck import reference
from rnaduck.catalog import script
from rnaduck.querying import explained

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

with rnaduck.connect() as _empty:
    TABLE_FUNCTIONS = {one.name: one for one in reference.functions(_empty.connection) if one.is_table}
OF_A_STUDY = [name for name, one in TABLE_FUNCTIONS.items() if "study := NULL" in one.parameters]

# For each required parameter. `tests` is a table of each study.
EXAMPLES = {
    "target": "'treated'",
    "reference": "'control'",
    "pure": "'control'",
    "comparisons": "['treated:control', 'control:treated']",
    "methods": "['voom']",
    "gene": "'SIMG000027'",  # It has a close copy.
    "genes": "'SIMG000007'",
    **dict.fromkeys(["relation", "result", "results", "truth", "fit", "a", "b"], "'tests'"),
}
FURTHER = {
    "deconvolve": {"other": "'treated'", "method": "'nnls'", "variable": "'kind'", "pure": "'control'"},
    "degnorm": {"method": "'decay'"},
    "gene_groups": {"min_share": "0.01", "min_fragments": "1"},
    "fuzzy_annotate": {"hyperbola": "{a: 1, b: 1, c: 0.5}"},
    "fuzzy_de": {"hyperbola": "{a: 1, b: 1, c: 0.5}"},
}
RELATION_PARAMETERS = {"relation", "result", "results", "fit", "a", "b"}
RELATION_PARAMETERS |= {"source", "sheet", "offsets", "hits", "coverage", "degradation", "controls", "tin"}
DE = "FROM de('treated', 'control', method := 'voom')"


def call(name, **given):
    names = [parameter.split()[0] for parameter in TABLE_FUNCTIONS[name].parameters]
    needed = [one for one in names if one in TABLE_FUNCTIONS[name].parameters or one in ("target", "reference")]
    arguments = {one: EXAMPLES[one] for one in needed} | FURTHER.get(name, {}) | given
    return f"FROM {name}({', '.join(f'{one} := {value}' for one, value in arguments.items())})"


def rows(connection, query):
    """In one order, and without the last digits, which depend on the order of sums."""
    found = connection.execute(query).fetchall()
    return sorted(re.sub(r"-?\d+\.\d+(e-?\d+)?", lambda number: f"{float(number[0]):.6g}", str(row)) for row in found)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Two studies that share their names of samples and genes, and nothing else."""
    folder, paths = tmp_path_factory.mktemp("embedding"), {}
    for name, seed, genes in [("one", 1, 40), ("two", 2, 60)]:
        made = rnaduck.simulate(folder / name, seed=seed, genes=genes, fragments=3000, families=8, identity=(0.94, 1))
        paths[name] = folder / f"{name}.duckdb"
        with rnaduck.connect(paths[name]) as study:
            study.load(annotation=made.annotation, samples=made.samples)
            study.connection.execute(f"""
                ALTER TABLE samples ADD COLUMN proportion DOUBLE;
                ALTER TABLE samples ADD COLUMN kind VARCHAR;
                UPDATE samples SET kind = if(sample_id LIKE '%{seed}', 'mixed', condition),
                    proportion = (condition = 'treated')::INTEGER / {seed};
                UPDATE _rna.genes SET gene_name = '{name}' || gene_name;
                CREATE TABLE tests AS {DE};
                {script("statistics/results/degradation")}
                INSERT INTO degradation BY NAME SELECT 'decay' AS method, * FROM degnorm(method := 'decay');
            """)
    return paths


def application(*statements):
    connection = duckdb.connect()
    for statement in statements:
        connection.execute(statement)
    rnaduck.register(connection)
    return connection


def attach(paths):
    return [f"ATTACH '{path}' AS {name} (READ_ONLY)" for name, path in paths.items()]


@pytest.fixture(scope="module")
def alone(paths):
    with application(attach(paths)[1], "USE two") as connection:
        yield connection


@pytest.fixture(scope="module")
def both(paths):
    """The study `one` is the current database."""
    with application(*attach(paths), "USE one") as connection:
        yield connection


@pytest.fixture(scope="module")
def host(paths):
    """The current database is the application's. Its tables have a study's names, and other columns."""
    names = [name for name in reference.names_in("views") if name.isidentifier()] + ["samples", "degradation"]
    with application(*attach(paths), *(f"CREATE TABLE {name} AS SELECT 'mine' AS own" for name in names)) as connection:
        yield connection


@pytest.mark.parametrize("name", OF_A_STUDY)
def test_a_function_reads_the_study_that_is_named(paths, alone, both, name):
    genome = paths["two"].with_suffix("") / "genome.fa"
    given = {"fasta": f"'{genome}'"} if "fasta := NULL" in TABLE_FUNCTIONS[name].parameters else {}
    expected = rows(alone, call(name, **given))
    assert expected and rows(both, call(name, study="'two'", **given)) == expected


@pytest.mark.parametrize(
    "name", [name for name in OF_A_STUDY if name != "adjust_pvalues"]
)  # It reads what it is given.
def test_a_function_does_not_guess_among_studies(both, name):
    with pytest.raises(duckdb.Error, match=r"Several studies are attached \(one, two\). Name one with study :="):
        both.execute(call(name)).fetchall()


@pytest.mark.parametrize("name", OF_A_STUDY)
def test_a_function_needs_nothing_of_the_applications_database(host, name):
    assert "own" not in host.sql(call(name, study="'two'")).columns
    with pytest.raises(duckdb.Error, match=r"No study is attached as 'three'|'three' is not one"):
        host.sql(call(name, study="'three'"))


def test_only_functions_of_given_relations_lack_a_study():
    for name in TABLE_FUNCTIONS.keys() - OF_A_STUDY:
        assert TABLE_FUNCTIONS[name].parameters[0] in RELATION_PARAMETERS


@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        (name, parameter.split()[0])
        for name, function in TABLE_FUNCTIONS.items()
        for parameter in function.parameters
        if parameter.split()[0] in RELATION_PARAMETERS or parameter == "truth"
    ],
)
def test_a_relation_of_the_wrong_shape_is_named_with_its_missing_column(alone, name, parameter):
    whole = "SELECT *, 1 AS m, false AS bounded, 'c' AS chrom, 1 AS start, 2 AS stop FROM two.tests"
    query = f"WITH tests AS ({whole}), odd AS (SELECT 1 AS x) " + call(name, **{parameter: "'odd'"})
    words = rf"Column \"\w+\" is missing from 'odd', which has \[x\]. {parameter} := takes a relation with"
    with pytest.raises(duckdb.Error, match=words) as raised:
        alone.sql(query)
    assert re.fullmatch(words + r".* rename one with AS\.", str(explained(raised.value, query)))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("FROM diff_splice(source := 'counts')", "\"exon_id\" is missing from 'counts'"),
        ("FROM fuzzy_de('treated', 'control', source := 'counts')", "\"a\" is missing from 'counts'"),
        ("FROM de_overlaps('tests')", "\"method\" is missing from 'tests'"),
        ("FROM adjust_pvalues('tests', per := 'kit')", "\"kit\" is missing from 'tests'"),
        ("FROM fit_mixture(per := 'kit')", "no column 'kit'"),
        ("FROM roc('tests')", "\"changed\" is missing from 'tests'"),
        ("FROM de(source := 'FROM counts')", "source := takes the name of a table, view or CTE"),
        ("FROM de(sheet := ['a', 'b'])", "sheet := takes the name of a table, view or CTE, not a list"),
        ("FROM de(sheet := 'sample')", "sheet := names 'sample', but there is no such.*\nDid you mean \"samples\""),
        ("FROM de_overlaps('nothing')", "names 'nothing', but there is no such table"),
        ("FROM de_overlaps('de_results')", "There is no table de_results. `rnaduck run` stores it"),
    ],
)
def test_mistakes_in_naming_relations(alone, query, words):
    with pytest.raises(duckdb.Error) as raised:
        alone.execute(query).fetchall()
    assert re.search(words, str(explained(raised.value, query)))


def test_columns_match_in_any_case_and_others_may_have_any_name(alone):
    odd = """SELECT sample_id AS SAMPLE_ID, condition, 1 AS "it's, [odd]", 2 AS "NULL", 3 AS " \\" FROM samples"""
    assert rows(alone, f"WITH odd AS ({odd}) {DE[:-1]}, sheet := 'odd')") == rows(alone, DE)


def test_two_studies_are_joined_beside_the_applications_tables(host):
    tests = {name: f"({DE[:-1]}, study := '{name}'))" for name in ("one", "two")}
    joined = (
        "SELECT gene_id, a.gene_name, a.log2fc, b.gene_name, b.log2fc, own FROM {} a JOIN {} b USING (gene_id), counts"
    )
    found = rows(host, joined.format(tests["one"], tests["two"]))
    assert len(found) >= 40 and found == rows(host, joined.format("one.tests", "two.tests"))


def test_the_applications_own_names_stay_within_reach(paths):
    own = "CREATE TABLE samples AS FROM two.samples WHERE sample_id NOT LIKE '%1'; CREATE MACRO pca() AS TABLE SELECT 7"
    with application(attach(paths)[1], own) as connection:
        for sheet, samples in [("samples", 6), ("memory.main.samples", 4)]:
            assert len(rows(connection, f"FROM norm_factors(sheet := '{sheet}', study := 'two')")) == samples
        assert connection.execute("FROM memory.pca()").fetchall() == [(7,)]


def test_registering_twice_stores_nothing_and_changes_no_setting(tmp_path, paths):
    state = [
        "FROM duckdb_settings()",
        "SELECT sql FROM duckdb_tables() UNION ALL SELECT sql FROM duckdb_views()",
        "SELECT function_name FROM duckdb_functions() WHERE database_name = 'own'",
        "FROM counts",
    ]
    with duckdb.connect(tmp_path / "own.duckdb") as connection:
        connection.execute(f"CREATE TABLE counts AS SELECT 1 AS mine; {attach(paths)[1]}")
        before = [rows(connection, query) for query in state]
        for _ in range(2):
            rnaduck.register(connection)
            assert rows(connection, f"{DE[:-1]}, study := 'two')") == rows(connection, "FROM two.tests")
        assert [rows(connection, query) for query in state] == before


def test_functions_outlive_the_connection_that_added_them_first(paths):
    with duckdb.connect(paths["one"], read_only=True) as kept:
        with kept.cursor() as first:
            rnaduck.register(first)
        del first
        rnaduck.register(kept)
        assert rows(kept, DE) == rows(kept, "FROM tests")


@pytest.mark.parametrize("own", ["cursor", "connection"])
def test_threads_get_their_own_answers(paths, own):
    queries = [f"{DE[:-1]}, min_log2fc := {threshold})" for threshold in (0, 0.5, 1)]
    queries += ["FROM multiread_counts()", "FROM norm_factors()"]

    def answer(query):
        mine = rnaduck.Study(study.connection.cursor()) if own == "cursor" else rnaduck.connect(path, read_only=True)
        with mine:
            return mine.sql(query).order("ALL").fetchall()

    path = paths["one"]
    with rnaduck.connect(path, read_only=True) as study, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(answer, queries))
        assert found == [study.sql(query).order("ALL").fetchall() for query in queries]


def test_a_read_only_file_is_left_as_it_is(paths):
    def snapshot():
        return sorted(paths["one"].parent.iterdir()), hashlib.sha256(paths["one"].read_bytes()).digest()

    before = snapshot()
    with rnaduck.connect(paths["one"], read_only=True) as study:
        assert rows(study.connection, DE) == rows(study.connection, "FROM tests")
    assert snapshot() == before


def test_a_file_that_another_process_holds(paths):
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    copy = paths["one"].with_name("held.duckdb")
    copy.write_bytes(paths["one"].read_bytes())
    with subprocess.Popen([sys.executable, "-c", code, copy], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for read_only in (False, True):
            with pytest.raises(rnaduck.RnaduckError, match=r"held.duckdb is in use by another process"):
                rnaduck.connect(copy, read_only=read_only)
    rnaduck.connect(copy).close()


def test_the_library_prints_nothing_and_leaves_the_process_alone(paths, tmp_path):
    (tmp_path / "host.py").write_text(f"""
import logging, os, random, signal, sys, threading, warnings
import duckdb, numba, numpy, pyarrow.dataset, pysam, scipy.special

def state():
    return [
        [signal.getsignal(number) for number in signal.valid_signals()], dict(os.environ), os.getcwd(), sys.path[:],
        sys.stdout, sys.stderr, sys.excepthook, threading.excepthook, warnings.showwarning, random.getstate(),
        numpy.random.get_state()[1].tolist(), numpy.geterr(), numba.config.CACHE_DIR, pyarrow.cpu_count(),
        pysam.get_verbosity(), logging.root.handlers[:], logging.root.level, logging.getLogger("rnaduck").handlers[:],
        duckdb.execute("SELECT count(*) FROM duckdb_functions() WHERE NOT internal").fetchall(),
    ]

before = state()
import rnaduck
warnings.simplefilter("ignore", rnaduck.RnaduckWarning)
with rnaduck.connect() as study:
    study.load(annotation="genes.gtf", samples="samples.csv")
    assert study.sql("{DE}").fetchall()
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
""")
    folder = paths["one"].with_suffix("")
    done = subprocess.run([sys.executable, tmp_path / "host.py"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
