"""Writes the fixture of the format version of whichever rnaduck is imported: `python -m tests.versions.make`.

N.duckdb.xz is a simulated study after `run`, with a table, a view and a macro of a user's. N.json holds what its own
rnaduck answered to a query of each table, view and function. Once a version is released, its fixture never changes.
"""

import json
import lzma
import tempfile
import warnings
from pathlib import Path

import rnaduck
from rnaduck.database import FORMAT_VERSION

FOLDER = Path(__file__).parent

USERS_OWN = """
CREATE TABLE notes AS SELECT gene_id, 'mine' AS note FROM genes ORDER BY gene_id LIMIT 3;
CREATE VIEW noted_counts AS FROM counts JOIN notes USING (gene_id);
CREATE MACRO twice(x) AS 2 * x;
"""
# `{}` is the place for `study :=`.
CALLS = [
    *("count_genes(multi := 'all', {})", "expressed_genes({})", "tin({})", "fragments_of('GENE', {})"),
    *("de('treated', 'control', {})", "de('treated', 'control', method := 'voom', offsets := 'degradation', {})"),
    *("diff_splice('treated', 'control', {})", "degnorm({})"),
    "fuzzy_de('treated', 'control', hyperbola := {{a: 4, b: 1, c: 0.5}}, {})",
    *("ambiguity_de('treated', 'control', {})", "multiread_counts({})", "gene_groups({})", "group_counts({})"),
    *("fuzzy_counts({})", "rescored_hits({})", "normalized_trapezoids({})", "restored_coverage(['GENE'], {})"),
    *("norm_factors({})", "normalized(method := 'tin', {})", "design_matrix({})", "dispersions({})", "pca({})"),
    *("mds({})", "expression_filter({})", "sample_weights({})", "ruv_factors({})"),
]


def summary(connection, relation, columns=None):
    """For each column: how many values it has, and their sum if they are numbers or else their total length."""
    rows = connection.sql(f"FROM {relation}").to_arrow_table()
    found = {}
    for name in columns or rows.column_names:
        values = [value for value in rows[name].to_pylist() if value is not None]
        sizes = [abs(value) if isinstance(value, int | float) else len(str(value)) for value in values]
        found[name] = [len(values), float(sum(sizes))]
    return found


def make(work):
    world = rnaduck.simulate(work, genes=40, samples=4, fragments=1500, degradation="II", seed=7)
    path = Path(work, "study.duckdb")
    rnaduck.run(path, annotation=world.annotation, samples=world.samples, keep="AS")
    with rnaduck.connect(path) as study:
        study.sql(USERS_OWN)
        [(gene,)] = study.sql("SELECT gene_id FROM counts ORDER BY count DESC, gene_id LIMIT 1").fetchall()
        public = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main' ORDER BY ALL"
        relations = [name for (name,) in study.sql(public).fetchall() if name != "provenance"]
        relations += [call.replace("GENE", gene) for call in CALLS]
        answers = {name: summary(study.connection, name.format("study := NULL")) for name in relations}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    (FOLDER / f"{FORMAT_VERSION}.json").write_text(f"{{\n{lines}\n}}\n")
    (FOLDER / f"{FORMAT_VERSION}.duckdb.xz").write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        make(folder)
