"""Bad counts, sheets and designs are refused with their cause."""

import json
from pathlib import Path

import duckdb
import pytest

from rnaduck import RnaduckWarning
from tests.statistics.inputs import columns, load_matrix

CASES = Path(__file__).parents[1] / "cases"
ONE_CELL = "WHERE sample_id = 's02' AND gene_id = 'g007'"


def refusal(connection, query):
    with pytest.raises(duckdb.InvalidInputException) as raised:
        columns(connection, query)
    assert "Python" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("folder", sorted(CASES.glob("design_*")), ids=lambda folder: folder.name)
def test_design_cases(connection, folder):
    case = json.loads((folder / "case.json").read_text())
    load_matrix(connection, f"FROM '{folder}/counts.tsv'", folder / "samples.tsv")
    connection.execute("ALTER TABLE samples RENAME sample TO sample_id")
    message = refusal(connection, f"FROM de('treated', 'control', design := '{case['design']}')")
    assert all(word in message.replace(case["design"], "") for word in case["error_mentions"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (f"INSERT INTO counts FROM counts {ONE_CELL}", "duplicate rows for gene 'g007' in sample 's02'"),
        (f"UPDATE counts SET gene_id = 'g008' {ONE_CELL}", "duplicate rows for gene 'g008' in sample 's02'"),
        (f"DELETE FROM counts {ONE_CELL}", "missing 1 of its 1,440 rows, first that of gene 'g007' in sample 's02'"),
        (f"UPDATE counts SET count = -1 {ONE_CELL}", "gene 'g007' in sample 's02' is -1"),
        (f"UPDATE counts SET count = NULL {ONE_CELL}", "gene 'g007' in sample 's02' is NULL"),
        (f"UPDATE counts SET gene_id = NULL {ONE_CELL}", "no gene_id"),
        ("DELETE FROM counts WHERE sample_id = 's02'", "missing from the source: 's02'"),
        ("DELETE FROM counts", "no rows for the sheet's samples"),
        ("UPDATE counts SET count = 0 WHERE sample_id = 's02'", "empty, with no counts in any gene: 's02'"),
        ("DELETE FROM samples", "no samples"),
        ("INSERT INTO samples FROM samples WHERE sample_id = 's02'", "duplicate rows for 's02'"),
        ("UPDATE samples SET sample_id = NULL WHERE sample_id = 's02'", "no sample_id"),
        ("UPDATE samples SET condition = NULL WHERE sample_id = 's02'", "condition, which is missing for 's02'"),
        ("UPDATE samples SET condition = ' ' WHERE sample_id = 's02'", "condition, which is missing for 's02'"),
        ("UPDATE samples SET condition = 'treated'", "Every fitted sample has condition 'treated'"),
        ("UPDATE counts SET count = 10 * gene_id[2:]::INT", "identical counts"),
    ],
)
def test_bad_tables(simulated, change, words):
    simulated.execute(change)
    assert words in refusal(simulated, "FROM de('treated', 'control', method := 'voom')")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'Treated', 'control'", "condition 'Treated'. Its levels are 'control', 'treated'"),
        ("'treated', 'treated'", "are the same"),
        ("'treated'", "exactly one way"),
        ("'treated', NULL", "exactly one way"),
        ("'treated', 'control', reduced := '~ 1'", "exactly one way"),
        ("'treated', 'control', 'tissue'", "no column 'tissue'. Its columns are 'sample_id', 'condition'"),
        ("'treated', 'control', method := 'magic'", "no method 'magic'. The methods are"),
        ("'treated', 'control', min_log2fc := -1", "at least 0"),
        ("'treated', 'control', prefilter := 'no'", "true or false"),
        ("'treated', 'control', within := {genotype: 'WT'}", "does not interact"),
        ("'treated', 'control', design := '~ genotype * condition', within := {genotype: 'wt'}", "'ko', 'WT'"),
        ("contrast := MAP {'treated': 1}", "Its coefficients are '(Intercept)', 'conditiontreated'"),
        ("contrast := MAP {'conditiontreated': 0}", "not all zero"),
        ("contrast := 'conditiontreated'", "names and weights"),
        ("reduced := '~ genotype'", "is not part of"),
        ("reduced := '~ 0 + condition'", "fits as much as"),
        ("design := '~ donor', reduced := '~ 1', min_log2fc := 1", "needs one fold change"),
    ],
)
def test_bad_arguments(simulated, arguments, words):
    assert words in refusal(simulated, f"FROM de({arguments})")


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ("~ age + genotype + donor + condition", "'genotype' and 'donor' are confounded"),
        ("~ condition + genotype:donor", "No sample has the combination"),
        ("~ donor * condition", "no replicates"),
        ("~ genotype * condition", "within := {genotype: 'ko'}"),
        ("~ genotype", "does not have condition"),
        ("~ batch + condition", "factor(batch) for groups or numeric(batch) for a slope"),
        ("~ log(donor) + condition", "log(donor) takes numbers only"),
        ("~ 0", "no terms"),
        ("count ~ condition", "'~' must come first"),
        ("~ condition +", "it ends"),
        ("~ (condition", "not closed"),
        ("~ condition genotype", "'genotype' is unexpected"),
        ("~ condition + (1 | donor)", "before '|'"),
        ('~ condition + __import__("os").getcwd()', "'__import__' is not one of the transforms"),
        ("~ " + "(" * 2000 + "condition", "brackets"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_designs(simulated, design, words):
    assert words in refusal(simulated, f"FROM de('treated', 'control', design := '{design}')")


def test_repeated_whole_numbers_are_announced_as_a_slope(simulated):
    simulated.execute("ALTER TABLE samples ADD COLUMN dose INT; UPDATE samples SET dose = batch * 10")
    query = "SELECT gene_id, round(log2fc, 4) FROM de('treated', 'control', design := '~ {} + condition') ORDER BY 1"
    with pytest.warns(RnaduckWarning, match="dose holds whole numbers .* fitted as a slope"):
        announced = columns(simulated, query.format("dose"))
    assert announced == columns(simulated, query.format("numeric(batch)"))
