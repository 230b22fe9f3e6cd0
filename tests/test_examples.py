"""The examples that use the demo's study. Each skips without its tool, except in CI."""

import csv
import importlib.util
import json
import runpy
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rnaduck
from rnaduck import plots
from rnaduck.plots import marks
from tests.manual.files import copy_demo
from tests.manual.snippets import ROOT, run_program

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("examples")
    copy_demo(tmp_path_factory, home / "demo")
    return home


@pytest.fixture
def needs(request, peer, monkeypatch):
    """Goes to the folder that holds the demo, if the package is there."""

    def start(package):
        if not importlib.util.find_spec(package):
            peer(f"The package {package}")
        monkeypatch.chdir(request.getfixturevalue("home"))

    return start


def rows(query, study="demo/study.duckdb"):
    with rnaduck.connect(study, read_only=True) as db:
        return db.sql(query).pl()


def test_the_report_of_intact_samples_says_why_its_figures_are_flat(home):
    assert "No sample is more degraded" in (home / "demo/report.html").read_text()
    with rnaduck.connect(home / "demo/study.duckdb", read_only=True) as db:
        assert plots.di_correlations(db)._repr_svg_().count(f'fill="{marks.GREY}"') == 36


def test_the_script_for_the_stock_shell(needs):
    needs("duckdb_cli")
    script = (EXAMPLES / "shell/tour.sql").read_text()
    output = run_program("duckdb", "-readonly", "-bail", "-json", "demo/study.duckdb", given=script)
    samples, verdicts, strongest, cpm, reasons, losses = json.loads("[" + output.replace("]\n[", "],[") + "]")
    assert len(samples) == len(cpm[0]) - 1 == len(rows("FROM samples"))
    assert sum(row["genes"] for row in verdicts) == len(rows("FROM genes"))
    counted = rows(f"FROM counts WHERE gene_id = '{strongest[0]['gene_id']}'")["count"].sum()
    assert sum(row["fragments"] for row in reasons if row["counted"] in (True, "true")) == counted
    assert all(float(row["with_multi_mapped"]) > float(row["counted"]) for row in losses)


def test_the_notebook(needs, monkeypatch):
    needs("marimo")
    monkeypatch.setattr(sys, "argv", ["explore.py"])
    outputs, names = runpy.run_path(str(EXAMPLES / "notebook/explore.py"))["app"].run()
    names["db"].close()
    changes = names["robustness"]
    assert set(changes["gene_id"]) == set(rows("FROM findings WHERE verdict = 'holds'")["gene_id"])
    assert ((changes["treated"] > changes["control"]) == (changes["log2fc"] > 0)).mean() > 0.9
    assert changes.sort("padj")["still_called"][0] == len(names["samples"])
    assert sum(output.text.count("<svg") for output in outputs if hasattr(output, "text")) == 2


def test_the_app(needs, monkeypatch):
    needs("streamlit")
    monkeypatch.setenv("STREAMLIT_BROWSER_GATHER_USAGE_STATS", "false")
    import streamlit
    from streamlit.testing.v1 import AppTest

    app = AppTest.from_file(EXAMPLES / "app/app.py", default_timeout=300).run()
    assert not app.exception
    called = rows("FROM de_results WHERE padj < 0.05")
    assert sorted(app.dataframe[0].value["gene_id"]) == sorted(called["gene_id"])

    remark = "a'b\"c; DROP TABLE notes"
    app.text_input("remark").set_value(remark)
    app.button("save").click().run()
    assert dict(app.dataframe[0].value[["gene_id", "remark"]].dropna().values) == {app.selectbox("gene").value: remark}

    app.multiselect("samples").set_value(["control_1", "treated_1"]).run()
    assert not app.exception
    assert "replicate" in app.text[0].value
    streamlit.cache_resource.clear()


def test_the_workflow_gives_what_one_run_does(needs):
    needs("snakemake")
    with Path("demo/samples.csv").open() as file:
        sheet = [row for row in csv.DictReader(file) if row["sample"] in ("control_1", "control_2", "treated_2")]
    kept = [row["sample"] for row in sheet]
    sheet[0]["sample"] = "../a; 'b'"
    pl.DataFrame(sheet).write_csv("demo/three.csv")
    options = ["--cores", "1", "--quiet", "--force-use-threads", "--config", "samples=demo/three.csv"]
    run_program("snakemake", "--snakefile", str(EXAMPLES / "snakemake/Snakefile"), *options)

    assert len(list(Path("results/parts").glob("*.duckdb"))) == 3
    three = f"WITH three AS (FROM samples WHERE sample_id IN {tuple(kept)})"
    expected = rows(f"{three} SELECT gene_id, log2fc, pvalue FROM de('treated', 'control', sheet := 'three')")
    found = pl.read_csv("results/findings.csv", infer_schema_length=None).select(expected.columns)
    assert_frame_equal(found, expected, check_row_order=False)
    assert pl.read_csv("results/counts.tsv", separator="\t").columns == ["gene_id", *(row["sample"] for row in sheet)]
    assert "treated_2" in Path("results/report.html").read_text()
