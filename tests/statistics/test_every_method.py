"""What holds for all methods of `de` and `diff_splice`."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rnaduck
from rnaduck.udfs.tables import de, diff_splice
from tests.statistics.inputs import columns

pytestmark = pytest.mark.filterwarnings("ignore:Fisher's test ignores")

WITH_DESIGNS = [name for name, method in de.METHODS.items() if not method.groups_only]
GROUPS_ONLY = [name for name in de.METHODS if name not in WITH_DESIGNS]
EXONS = """
    CREATE TABLE exon_counts AS
    SELECT sample_id, 'G' || if(gene_id = 'g120', 99, gene_id[2:]::INT // 4) AS gene_id, gene_id AS exon_id, count
    FROM counts
"""


def results(connection, method, arguments, function="de"):
    query = f"FROM {function}({arguments}, method := '{method}') ORDER BY ALL"
    answer = columns(connection, query)
    assert all(note or padj is not None for note, padj in zip(answer["note"], answer["padj"], strict=True))
    assert "the fit failed" not in answer["note"]
    return {name: np.array(answer[name], float) for name in ("log2fc", "stat", "padj") if name in answer}


@pytest.mark.parametrize("method", de.METHODS)
def test_fractional_counts_and_swapped_levels(simulated, method):
    simulated.execute("CREATE OR REPLACE TABLE counts AS SELECT * REPLACE (count * 0.93 AS count) FROM counts")
    up, down = (results(simulated, method, levels) for levels in ("'treated', 'control'", "'control', 'treated'"))
    assert np.count_nonzero(up["padj"] < 0.05) > 3
    np.testing.assert_allclose(up["log2fc"], -down["log2fc"], atol=1e-4)
    np.testing.assert_allclose(up["padj"], down["padj"], atol=1e-4)


@pytest.mark.parametrize("method", WITH_DESIGNS)
def test_a_comparison_within_an_interaction_is_its_contrast(simulated, method):
    design = "design := '~ log(age) + genotype * condition', min_log2fc := 0.2"
    within = results(simulated, method, f"'treated', 'control', {design}, within := {{genotype: 'WT'}}")
    weights = "MAP {'conditiontreated': 1, 'genotypeWT:conditiontreated': 1}"
    named = results(simulated, method, f"{design}, contrast := {weights}")
    seen = within["log2fc"] != 0  # DESeq2 gives 0 between named levels that have no counts
    np.testing.assert_allclose(within["stat"][seen], named["stat"][seen], atol=1e-4)


@pytest.mark.parametrize("method", WITH_DESIGNS)
def test_several_coefficients_at_once(simulated, method):
    joint = results(simulated, method, "design := '~ factor(batch) + condition', reduced := '~ 1'")
    assert np.isnan(joint["log2fc"]).all()
    assert (joint["padj"] < 0.05).any()


@pytest.mark.parametrize("method", GROUPS_ONLY)
def test_no_term_is_dropped_quietly(simulated, method):
    with pytest.raises(duckdb.InvalidInputException, match=r"cannot fit the design '~ donor \+ condition'"):
        results(simulated, method, "'treated', 'control', design := '~ donor + condition'")


@pytest.mark.parametrize("method", de.METHODS)
def test_no_replicates(simulated, method):
    firsts = "SELECT min(sample_id) FROM samples GROUP BY condition"
    simulated.execute(f"DELETE FROM samples WHERE sample_id NOT IN ({firsts})")
    if method == "fisher":
        assert (results(simulated, method, "'treated', 'control'")["padj"] < 0.05).any()
    else:
        with pytest.raises(duckdb.InvalidInputException, match="no replicates"):
            results(simulated, method, "'treated', 'control'")


def test_deseq2_is_the_default_even_if_every_gene_has_a_zero(simulated):
    simulated.execute("UPDATE counts SET count = 0 WHERE sample_id[2:]::INT = gene_id[2:]::INT % 12 + 1")
    assert columns(simulated, "FROM de('treated', 'control')") == columns(
        simulated, "FROM de('treated', 'control', method := 'deseq2')"
    )
    twin = """
        WITH logs AS (
            SELECT sample_id, ln(count) - sum(ln(count)) OVER (PARTITION BY gene_id) / 12 AS ratio
            FROM counts WHERE count > 0
        )
        SELECT exp(median(ratio) - avg(median(ratio)) OVER ()) AS size FROM logs GROUP BY sample_id ORDER BY sample_id
    """
    factors = columns(simulated, "FROM norm_factors('deseq2')")["size_factor"]
    assert factors == pytest.approx(columns(simulated, twin)["size"])


@pytest.mark.parametrize("method", diff_splice.METHODS)
def test_splicing_finds_the_one_exon_that_changes(simulated, method):
    simulated.execute(f"""
        UPDATE counts SET count = 200 + hash(sample_id, gene_id) % 60;
        UPDATE counts SET count = count * 4 FROM samples
        WHERE counts.sample_id = samples.sample_id AND condition = 'treated' AND gene_id BETWEEN 'g012' AND 'g016';
        {EXONS}
    """)
    call = f"FROM diff_splice('treated', 'control', design := '~ donor + condition', method := '{method}'"
    genes, exons = columns(simulated, f"{call})"), columns(simulated, f"{call}, level := 'exon')")
    assert list(genes) == ["gene_id", "gene_name", "exons", "stat", "pvalue", "padj", "simes", "note"]
    assert (genes["gene_id"][0], genes["exons"][0], exons["exon_id"][0]) == ("G4", 4, "g016")
    assert genes["padj"][0] < 1e-6 < genes["padj"][1]
    assert exons["log2fc"][0] > 1
    for rows in (genes, exons):
        assert (rows["gene_id"][-1], rows["pvalue"][-1]) == ("G99", None)
        assert "only one exon" in rows["note"][-1]


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        ("DELETE FROM exon_counts WHERE exon_id = 'g005' AND sample_id = 's02'", "", "gene 'G1', exon 'g005' in"),
        ("UPDATE exon_counts SET exon_id = NULL WHERE exon_id = 'g005'", "", "gene 'G1' has no exon_id"),
        ("UPDATE exon_counts SET gene_id = exon_id", "", "Fewer than two genes have several exons"),
        ("DELETE FROM exon_counts", "", "no exon counts.* --exon-counts"),
        ("", ", level := 'bin'", "'gene' or 'exon'"),
    ],
)
def test_bad_exons(simulated, change, arguments, words):
    simulated.execute(f"{EXONS}; {change}")
    with pytest.raises(duckdb.InvalidInputException, match=words):
        columns(simulated, f"FROM diff_splice('treated', 'control'{arguments})")


def test_a_study_says_which_counts_it_lacks(tmp_path):
    exons = pa.table({"gene_id": ["g", "g"], "exon_id": ["E001", "E002"], "a": [5, 9], "b": [7, 3]})
    with rnaduck.connect() as study:
        study.load(exon_counts=exons)
        with pytest.raises(duckdb.InvalidInputException, match="exon counts but no gene counts"):
            study.sql("FROM de('treated', 'control')").fetchall()
    (tmp_path / "a.sam").write_text("@SQ\tSN:1\tLN:99\nr\t0\t1\t1\t60\t4M\t*\t0\t0\t*\t*\tNH:i:1\n")
    with rnaduck.connect() as study:
        with pytest.warns(rnaduck.RnaduckWarning, match="no annotation"):
            study.load(tmp_path / "a.sam")
        with pytest.raises(duckdb.InvalidInputException, match=r"no annotation.* --annotation"):
            study.sql("FROM de('treated', 'control')").fetchall()


@pytest.mark.parametrize("method", diff_splice.METHODS)
def test_splicing_is_calibrated_where_whole_genes_change(simulated, method):
    rng = np.random.default_rng(11)
    sheet = columns(simulated, "FROM samples")
    treated = np.array(sheet["condition"]) == "treated"
    genes = rng.lognormal(5, 1, (400, 1, 1)) * 2 ** (rng.normal(size=(400, 1, 1)) * treated)
    counts = rng.poisson(genes * rng.uniform(0.2, 1, (400, 5, 1)) * rng.gamma(30, 1 / 30, (400, 5, len(treated))))
    gene, exon, sample = np.indices(counts.shape).reshape(3, -1)
    rows = {
        "sample_id": np.array(sheet["sample_id"])[sample],
        "gene_id": gene,
        "exon_id": exon,
        "count": counts.ravel(),
    }
    simulated.register("null_exons", pa.table(rows))
    call = f"diff_splice('treated', 'control', method := '{method}', level := 'exon', source := 'null_exons')"
    assert 0.03 < simulated.execute(f"SELECT avg((pvalue < 0.05)::INT) FROM {call}").fetchall()[0][0] < 0.08


def test_dexseq_tests_several_coefficients(simulated):
    simulated.execute(EXONS)
    question = "design := '~ factor(batch) + condition', reduced := '~ 1', level := 'exon'"
    joint = results(simulated, "dexseq", question, "diff_splice")
    assert np.isnan(joint["log2fc"]).all() and (joint["padj"] < 0.05).any()


def test_na_is_no_group_unless_the_design_says_so(simulated):
    simulated.execute("UPDATE samples SET genotype = 'NA' WHERE sample_id IN (SELECT sample_id FROM samples LIMIT 2)")
    assert results(simulated, "voom", "'treated', 'control', design := '~ factor(genotype) + condition'")
    with pytest.raises(duckdb.InvalidInputException, match="genotype, which is NA for"):
        results(simulated, "voom", "'treated', 'control', design := '~ genotype + condition'")
