"""`run` and `demo`, from reads to ranked genes."""

import csv
import gzip
import json
import os
import re
import shutil
import threading

import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.cli import commands
from rnaduck.questions import settle_questions
from rnaduck.simulator import simulate
from tests.statistics.inputs import FROM_R


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def rows(path, query):
    with rnaduck.connect(path, read_only=True) as study:
        return study.sql(query).fetchall()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, invoke("demo", folder)


@pytest.fixture
def study(demo, tmp_path):
    return shutil.copy(demo[0] / "study.duckdb", tmp_path)


def test_the_demo_finds_the_true_changes_and_can_be_repeated(demo):
    folder, first = demo
    with (folder / "true_genes.csv").open() as file:
        truth = {gene["gene_id"]: float(gene["log2fc"]) for gene in csv.DictReader(file)}
    printed = [line.split() for line in first.stdout.splitlines() if line.partition(" ")[0] in truth]
    assert len(printed) == 10
    assert all(truth[gene[0]] * float(gene[3]) > 0 for gene in printed)
    again = invoke("demo", folder)
    assert (again.exit_code, again.stdout) == (0, first.stdout)


def test_the_demo_leaves_another_study_alone(tmp_path):
    (tmp_path / "study.duckdb").write_text("mine")
    assert "not from a demo" in invoke("demo", tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_another_run_replaces_results_and_defaults(study):
    results = rnaduck.run(study, compare=["treated:control", "condition:control:treated"], exclude="control_2")
    assert results["comparison"].unique().to_pylist() == ["condition:treated:control", "condition:control:treated"]
    stored = "SELECT * EXCLUDE (comparison, design, method) FROM de_results WHERE comparison LIKE '%:control'"
    assert rows(study, stored) == rows(study, "FROM de('treated', 'control')")
    assert ("control_2",) in rows(study, "SELECT sample_id FROM samples EXCEPT SELECT sample_id FROM norm_factors()")
    steps = rows(study, "SELECT parameters FROM provenance WHERE step = 'run'")
    assert json.loads(steps[-1][0])["exclude"] == ["control_2"]
    with pytest.warns(RnaduckWarning, match="last run excluded 'control_2'"):
        assert rnaduck.run(study).num_rows == results.num_rows // 2


def test_a_later_sheet_adds_covariates_for_the_design(study, tmp_path):
    sheet = tmp_path / "more.csv"
    sheet.write_text("sample,Donor\n" + "".join(f"{g}_{n},d{n}\n" for g in ("control", "treated") for n in (1, 2, 3)))
    assert invoke("run", study, "--samples", sheet, "--design", "~ Donor + condition").exit_code == 0
    assert len(rows(study, "SELECT DISTINCT coefficient FROM design_matrix()")) == 4
    assert rows(study, "SELECT DISTINCT design, method FROM de_results") == [("~ Donor + condition", "deseq2")]


def test_a_failed_fit_keeps_the_earlier_run(study):
    with rnaduck.connect(study) as opened:
        opened.sql("DELETE FROM _rna.counts")
    state = """
        SELECT (SELECT sum(log2fc) FROM de_results), (SELECT count(*) FROM provenance), count(*)
        FROM _rna.excluded_samples
    """
    before = rows(study, state)
    assert "empty" in invoke("run", study, "--exclude", "control_1").stderr
    assert rows(study, state) == before


def test_a_users_own_table_is_not_replaced(study):
    with rnaduck.connect(study) as opened:
        opened.sql("DELETE FROM _rna.stored_results")
    with pytest.raises(RnaduckError, match="de_results that `run` did not make"):
        rnaduck.run(study)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--compare 'young:old'"),
        (["--compare", "young"], "TARGET:REFERENCE"),
        (["--compare", "young:aged"], "Its levels are 'old', 'young'"),
        (["--compare", "tissue:a:b"], "no column 'tissue'"),
        (["--compare", "young:old", "--design", "~ day + condition"], "'day' and 'condition' are confounded"),
        (["--compare", "young:old", "--exclude", "e"], "Cannot exclude 'e'"),
        (["--compare", "young:old", "--exclude", "a", "--exclude", "c"], "no replicates"),
    ],
)
def test_mistakes_are_found_before_any_file_is_read(tmp_path, options, words):
    for name in ("a.bam", "b.bam", "c.bam", "d.bam", "genes.gtf"):
        (tmp_path / name).write_text("unreadable")
    sheet, database = tmp_path / "samples.csv", tmp_path / "study.duckdb"
    sheet.write_text(
        "sample,bam,condition,day\na,a.bam,old,mon\nb,b.bam,old,mon\nc,c.bam,young,tue\nd,d.bam,young,tue\n"
    )
    result = invoke("run", database, "--annotation", tmp_path / "genes.gtf", "--samples", sheet, *options)
    assert result.exit_code == 1
    assert words in result.stderr
    assert not database.exists()


@pytest.mark.parametrize(
    "control", ["Control", "ctrl", "untrt", "wild_type", "Wild-type", "WT", "mock", "DMSO", "siCtrl"]
)
def test_usual_names_for_a_control(control):
    sheet = {"sample_id": list("abcd"), "condition": [control, "drug"] * 2}
    assert settle_questions(sheet, None, []) == [("condition", "drug", control, "~ condition")]


@pytest.mark.parametrize("levels", [["wt", "mock"], ["wt_treated", "ko"], ["control", "low", "high"]])
def test_an_unclear_control_is_asked_for(levels):
    with pytest.raises(RnaduckError, match="--compare"):
        settle_questions({"sample_id": list("abcdef"), "condition": (levels * 3)[:6]}, None, [])


def write_sheet(path, samples=8):
    path.write_text(
        "sample,condition\n" + "".join(f"s{n + 1},{['control', 'treated'][n % 2]}\n" for n in range(samples))
    )
    return path


def test_a_matrix_with_lengths_and_a_sheet_through_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_sheet, args=[tmp_path / "pipe"], daemon=True).start()
    matrices = ["--counts", FROM_R / "offsets_counts.tsv.gz", "--lengths", FROM_R / "offsets_lengths.tsv.gz"]
    assert invoke("run", tmp_path / "study.duckdb", *matrices, "--samples", tmp_path / "pipe").exit_code == 0
    errors = f"""
        SELECT max(abs(ours.log2fc - theirs.log2fc))
        FROM de_results AS ours JOIN '{FROM_R}/offsets.tsv.gz' AS theirs USING (method, gene_id)
    """
    assert rows(tmp_path / "study.duckdb", errors)[0][0] < 1e-3


def test_a_sheet_of_count_files(study, tmp_path):
    lines = ["sample,condition,path"]
    for sample, condition in rows(study, "SELECT sample_id, condition FROM samples"):
        counts = rows(study, f"SELECT gene_id, count FROM counts WHERE sample_id = '{sample}'")
        (tmp_path / f"{sample}.txt").write_text("".join(f"{gene}\t{count}\n" for gene, count in counts))
        lines.append(f"{sample},{condition},{sample}.txt")
    (tmp_path / "files.csv").write_text("\n".join(lines))
    results = rnaduck.run(tmp_path / "other.duckdb", samples=tmp_path / "files.csv")
    assert [(padj,) for padj in results["padj"].to_pylist()] == rows(study, "SELECT padj FROM de_results")


def test_dropped_results_are_mentioned_only_if_none_follow(tmp_path):
    path, text = tmp_path / "counts.tsv", gzip.decompress((FROM_R / "offsets_counts.tsv.gz").read_bytes()).decode()
    command = ["run", tmp_path / "study.duckdb", "--counts", path, "--replace", "--samples"]
    path.write_text(text)
    assert invoke(*command, write_sheet(tmp_path / "six.csv", 6)).exit_code == 0
    more = invoke(*command, write_sheet(tmp_path / "eight.csv"))
    assert (more.exit_code, "Dropped" in more.stderr) == (0, False)
    path.write_text(re.sub(r"\t[\d.]+$", "\t0", text, flags=re.MULTILINE))
    empty = invoke(*command, tmp_path / "eight.csv")
    assert (empty.exit_code, "Dropped de_results" in empty.stderr) == (1, True)


def test_exon_counts_alone_are_no_genes(tmp_path):
    with pytest.raises(RnaduckError, match=r"--counts.* diff_splice"):
        rnaduck.run(tmp_path / "study.duckdb", exon_counts="exons.tsv", samples=write_sheet(tmp_path / "samples.csv"))


def test_yeast_reads(data, tmp_path):
    folder = data / "reads" / "yeast_rap1_3v3"
    results = rnaduck.run(tmp_path / "study.duckdb", annotation=folder / "genes.gtf.gz", samples=folder / "samples.tsv")
    # The top three of DESeq2 in R.
    assert results["gene_id"].to_pylist()[:3] == ["YAL038W", "YHR216W", "YLL024C"]
    assert results["comparison"][0].as_py() == "condition:rap1_aid_uninduced:wild_type"


def test_airway_reads(data, tmp_path):
    folder = data / "reads" / "airway_8samples_chr1_11M"
    inputs = ["--annotation", *folder.glob("*.gtf.gz"), "--samples", folder / "samples.csv"]
    result = invoke("run", tmp_path / "study.duckdb", *inputs, "--design", "~ cell + condition")
    assert "ANGPTL7" in result.stdout
    assert "p-values are rough" in result.stderr
    top = rows(tmp_path / "study.duckdb", "SELECT gene_name FROM de_results WHERE padj < 0.05 AND log2fc > 2")
    assert top == [("ANGPTL7",)]


@pytest.mark.parametrize("setting", ["I", "III"])
def test_run_stores_what_reads_allow_and_warns_of_uneven_degradation(tmp_path, recwarn, setting):
    made, study = simulate(tmp_path / "made", samples=4, degradation=setting), tmp_path / "study.duckdb"
    rnaduck.run(study, annotation=made.annotation, samples=made.samples)
    assert [str(said.message).count("more degraded") for said in recwarn] == [1] * (setting == "III")
    fuzzy = "SELECT gene_id, same FROM {} ORDER BY rank"
    fresh = "fuzzy_de('treated', 'control', source := 'trapezoids')"
    assert rows(study, fuzzy.format("fuzzy_results")) == rows(study, fuzzy.format(fresh))
    assert rows(study, "SELECT count(median_di), max(median_di) > 0.05 FROM qc") == [(4, setting == "III")]
