"""A small degraded study whose genes, samples, groups and sheet columns have awkward names, and one of counts."""

import csv
import warnings

import pytest

import rnaduck
from tests.report.inputs import counts, inputs

AWKWARD = ["<script>", "=1+1", "a'b\"c", "a; DROP TABLE", "</script><img src=x onerror=alert(1)>", "$genes {{ 1 }}"]
VARIABLE = "the group's"
# Further columns of the sheet, named as those of the figures' queries.
CLASHING = ["level", "part", "gene_id", "count", "depth", "position", "share", "fragments", "di", "x", "a", "counted"]
REFERENCE, TARGET = "<b>o'ne", '"$level"</script>'


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    made = rnaduck.simulate(folder, seed=4, genes=230, fragments=30_000, degradation="III", origins=False)
    with made.samples.open() as file:
        samples = list(csv.DictReader(file))
    with (folder / "awkward.csv").open("w", newline="") as file:
        levels = {"control": REFERENCE, "treated": TARGET}
        rows = [
            (name, row["bam"], levels[row["condition"]], *CLASHING) for name, row in zip(AWKWARD, samples, strict=True)
        ]
        csv.writer(file).writerows([("sample", "bam", VARIABLE, *CLASHING), *rows])
    path = folder / "<i>study.duckdb"
    with rnaduck.connect(path) as study:
        study.load(annotation=made.annotation, samples=folder / "awkward.csv", alignments=False)
        # A GTF file cannot hold all of these names.
        best = study.sql("SELECT gene_id FROM counts GROUP BY ALL ORDER BY sum(count) DESC, gene_id").fetchall()
        for name, (gene,) in zip(AWKWARD, best, strict=False):
            study.connection.execute(
                "UPDATE _rna.genes SET gene_id = $1, gene_name = $1 WHERE gene_id = $2", [name, gene]
            )
    with warnings.catch_warnings(action="ignore", category=rnaduck.RnaduckWarning):
        rnaduck.run(path, compare=f"{VARIABLE}:{TARGET}:{REFERENCE}")
    return path


@pytest.fixture(scope="session")
def study(study_file):
    with rnaduck.connect(study_file, read_only=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def counts_file(tmp_path_factory):
    """Twenty genes are higher in b, and none in d."""
    path, groups = tmp_path_factory.mktemp("counts") / "study.duckdb", "aaabbbdddd"
    rnaduck.run(path, **inputs(counts(groups, genes=120, changed=20), groups), compare=["d:a", "b:a"], exclude="s9")
    return path
