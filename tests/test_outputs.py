"""What holds for every way of writing a file: export, report, `rnaduck sql` and the shell."""

import shutil
from pathlib import Path

import anndata
import polars as pl
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck import plots
from rnaduck.cli import commands
from rnaduck.exporting import export
from rnaduck.overwriting import protect_inputs
from rnaduck.rendering import Style, write_rows
from rnaduck.reporting import write_report
from tests.report.inputs import counts, inputs


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder, given = tmp_path_factory.mktemp("outputs"), inputs(counts("aaabbb", genes=60, changed=10), "aaabbb")
    for name, table in given.items():
        pl.from_arrow(table).write_csv(folder / f"{name}.csv")
    rnaduck.run(folder / "study.duckdb", compare="b:a", **{name: folder / f"{name}.csv" for name in given})
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "moved"))


def invoke(command, *arguments, script=None):
    return CliRunner().invoke(commands, [command, "study.duckdb", *arguments], input=script, catch_exceptions=False)


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_no_command_overwrites_an_input():
    before = files()
    for done in [
        invoke("export", "samples", "-o", "samples.csv"),
        invoke("report", "-o", "samples.csv"),
        invoke("sql", "FROM counts", "-o", "counts.csv"),
        invoke("shell", "--read-only", script=".output counts.csv"),
    ]:
        assert done.exit_code == 1 and "would be overwritten" in done.stderr
    assert "tpm needs the genes' lengths" in invoke("export", "tpm", "-o", "tpm.csv").stderr
    assert files() == before


def test_inputs_are_told_from_earlier_outputs(original):
    Path("link.csv").symlink_to("study.duckdb")
    sheets = {
        "grown.tsv": "Sample Name\tcondition\tage\ns0\ta\t3\nnew\tb\t4\n",
        "without_reads.csv": "sample_id,bam,condition\ns0,deleted.bam,a\n",
        "files.csv": "sample,path\ns0,counts.csv\n",
    }
    for name, text in sheets.items():
        Path(name).write_text(text)
    with rnaduck.connect("study.duckdb", read_only=True) as study:
        for name in ("study.duckdb", "study.duckdb.wal", "link.csv", "counts.csv", original / "counts.csv", *sheets):
            with pytest.raises(rnaduck.RnaduckError, match="Choose another name"):
                protect_inputs(study.connection, Path(name))
        for what in ("samples", "libraries", "qc", "counts", "SELECT sample_id AS sample, 1 FROM samples", "samples"):
            for name in ("out.csv", "out.xlsx"):
                export(study, what, name)
        Path("out.csv").chmod(0o600)
        export(study, "samples", "out.csv")
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_both_writers_of_csv_refuse_the_same_formulas():
    formulas = ["=1+1", "+dox", "-1+1", "@SUM(A1)", "\t=A1", "=\nA1"]
    texts = ["+", "-", "=", "-/-", "-1.5", "+1e-5", "a=1", "007", "a,=b"]
    with rnaduck.connect("study.duckdb", read_only=True) as study:
        writers = [
            lambda query: export(study, query, "out.csv"),
            lambda query: write_rows(
                study.connection, study.sql(query), Style("csv", verbatim=False), Path("out.csv"), on_screen=False
            ),
        ]
        for write in writers:
            for query in [*(f"SELECT 1, '{text}' AS x" for text in formulas), 'SELECT 1 AS "=A1"']:
                with pytest.raises(Exception, match="A spreadsheet would take"):
                    write(query)
            write(f"""SELECT unnest({texts}) AS "it's", -1 AS n""")
            assert pl.read_csv("out.csv").to_dict(as_series=False) == {"it's": texts, "n": [-1] * len(texts)}


def test_a_formula_is_written_only_on_request():
    query, before = "SELECT '=1+1' AS x", files()
    for command in ("sql", "export"):
        assert "--verbatim" in invoke(command, query, "-o", "out.csv").stderr and files() == before
        assert invoke(command, query, "--format", "csv").stdout == "x\n=1+1\n"
        invoke(command, query, "-o", "out.csv", "--verbatim")
        assert Path("out.csv").read_text() == "x\n=1+1\n"
        Path("out.csv").unlink()
    done = invoke("shell", script=f".mode csv\n{query};\n.output out.csv\n{query};\n.verbatim on\n{query};")
    assert (done.stdout, Path("out.csv").read_text(), done.stderr.count("formula")) == ("x\n=1+1\n",) * 2 + (1,)


@pytest.mark.filterwarnings("ignore::rnaduck.results.OutdatedResults")
def test_results_do_not_outlive_an_edit_of_the_samples():
    invoke("export", "deseq2", "-o", "before.csv")
    assert "samples was edited" in invoke("sql", "UPDATE samples SET condition = if(condition = 'a', 'b', 'a')").stderr
    with rnaduck.connect("study.duckdb", read_only=True) as study:
        for use in (lambda: plots.volcano(study), lambda: export(study, "findings", "findings.csv")):
            with pytest.raises(rnaduck.RnaduckError, match="samples was edited"):
                use()
        export(study, "deseq2", "after.csv")
        export(study, "anndata", "after.h5ad")
        write_report(study, "report.html")
    assert pl.read_csv("after.csv")["stat"].to_list() == pytest.approx(-pl.read_csv("before.csv")["stat"], abs=1e-3)
    assert "findings" not in anndata.read_h5ad("after.h5ad").uns
    page = Path("report.html").read_text()
    assert "samples was edited" in page and "b against a" not in page
