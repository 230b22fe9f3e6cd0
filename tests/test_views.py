"""What holds for every table and view of a study, in Python and in the stock shell."""

import json
import shutil
import subprocess
import sysconfig
import warnings

import pytest

import rnaduck
from tests import inputs

# None: rows may repeat, as they may in the input.
KEYS = {
    "alignments": None,
    "assignment_summary": "sample_id, status",
    "biotype_counts": "sample_id, [biotype]::VARCHAR",
    "counts": "sample_id, gene_id",
    "coverage": "sample_id, gene_id, start",
    "exon_counts": "sample_id, gene_id, exon_id",
    "exons": None,
    "expression": "sample_id, gene_id",
    "fragment_lengths": "sample_id, paired, length",
    "gene_body_coverage": "sample_id, percentile",
    "genes": "gene_id",
    "junction_counts": "sample_id, chrom, start, stop",
    "length_offsets": "sample_id, gene_id",
    "libraries": "sample_id, path",
    "provenance": None,
    "read_hits": None,
    "qc": "sample_id",
    "read_distribution": "sample_id, region",
    "region_counts": "sample_id, gene_id",
    "samples": "sample_id",
    "shared_reads": None,
    "transcripts": "transcript_id",
    "trapezoids": "sample_id, gene_id",
}
PUBLIC = "database_name = current_database() AND schema_name = 'main' AND NOT internal"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """Two samples with two libraries each, and one without any reads."""
    folder = tmp_path_factory.mktemp("views")
    exons, libraries = inputs.random_study(40)
    libraries[4:] = [inputs.Library([])]
    rows = [(f"s{n // 2}", inputs.write_bam(folder / f"{n}.bam", one), "control") for n, one in enumerate(libraries)]
    sheet = inputs.write_sheet(folder / "samples.csv", rows, ("sample", "bam", "condition"))
    with rnaduck.connect(folder / "study.duckdb") as study, warnings.catch_warnings():
        warnings.simplefilter("ignore", rnaduck.RnaduckWarning)
        study.load(samples=sheet, annotation=inputs.write_gtf(folder / "genes.gtf", exons))
    return folder / "study.duckdb"


@pytest.fixture(scope="module")
def query(database):
    with rnaduck.connect(database, read_only=True) as study:
        yield lambda text: study.sql(text).fetchall()


def test_every_public_relation_is_listed_here_and_has_a_comment(query):
    comments = query(f"""
        SELECT table_name, comment FROM duckdb_tables() WHERE {PUBLIC}
        UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE {PUBLIC}
    """)
    assert {name for name, _ in comments} == KEYS.keys()
    assert [name for name, comment in comments if not comment] == []


def test_every_public_column_has_a_comment(query):
    columns = query(f"SELECT table_name, column_name, comment FROM duckdb_columns() WHERE {PUBLIC}")
    assert {table for table, *_ in columns} == KEYS.keys()
    assert [(table, column) for table, column, comment in columns if not comment] == []


@pytest.mark.parametrize("name", [name for name, key in KEYS.items() if key])
def test_keys_are_unique_and_never_null(query, name):
    keys = query(f"SELECT {KEYS[name]} FROM {name}")
    assert len(keys) == len(set(keys))
    assert not any(None in key for key in keys)


@pytest.mark.parametrize("name", ["counts", "trapezoids", "expression"])
def test_zeros_are_there(query, name):
    assert sorted(query(f"SELECT sample_id, gene_id FROM {name}")) == sorted(
        query("SELECT sample_id, gene_id FROM samples, genes")
    )


def test_coverage_tiles_each_gene_that_has_fragments(query):
    tiled = query("SELECT sample_id, gene_id, min(start), max(stop), sum(stop - start + 1) FROM coverage GROUP BY ALL")
    counted = query("SELECT sample_id, gene_id, 1, length, length FROM counts JOIN genes USING (gene_id) WHERE count")
    assert counted
    assert sorted(tiled) == sorted(counted)


def test_expression_follows_its_definitions(query):
    columns = "count, length, cpm, fpkm, tpm FROM expression JOIN genes USING (gene_id)"
    rows = query(f"SELECT {columns} WHERE sample_id = 's0'")
    depth, rate = sum(row[0] for row in rows), sum(row[0] / row[1] for row in rows)
    for count, length, *scaled in rows:
        assert scaled == pytest.approx([1e6 * count / depth, 1e9 * count / depth / length, 1e6 * count / length / rate])
    assert query("SELECT DISTINCT cpm, fpkm, tpm FROM expression WHERE sample_id = 's2'") == [(None, None, None)]


@pytest.mark.parametrize("attached", [False, True])
def test_every_relation_answers_in_the_stock_shell(database, query, peer, attached):
    shell = shutil.which("duckdb", path=sysconfig.get_path("scripts")) or peer("duckdb")
    # An order-free digest of all rows. Sums of fractions depend on their order in the last digits.
    rounded = {"trapezoids": "centroid", "expression": "cpm, fpkm, tpm"}

    def digests(prefix):
        selects = [
            f"SELECT '{name}' AS name, count(*) AS n, sum(hash(t))::VARCHAR AS digest FROM (SELECT * "
            + (f"EXCLUDE ({rounded[name]}), round(list_sum([{rounded[name]}]), 3)" if name in rounded else "")
            + f" FROM {prefix}{name}) AS t"
            for name in KEYS
        ]
        return " UNION ALL ".join(selects) + " ORDER BY name"

    # Tables of the caller's own, with the study's names, must not capture its views.
    decoys = "CREATE SCHEMA _rna;" + "".join(f"CREATE TABLE {name} (x INT);" for name in ["_rna.genes", *KEYS])
    arguments = (
        [":memory:", f"{decoys} ATTACH '{database}' AS other (READ_ONLY); {digests('other.')}"]
        if attached
        else ["-readonly", database, digests("")]
    )
    done = subprocess.run([shell, "-json", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [tuple(row.values()) for row in json.loads(done.stdout)] == query(digests(""))
