import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rnaduck import RnaduckError
from rnaduck.simulator import simulate_mixtures

EXAMPLE = Path(__file__).parents[2] / "examples" / "mixtures" / "run.py"


def run(output, *arguments):
    methods = ["--method", "voom", "--method", "edger_lrt"]
    done = subprocess.run([sys.executable, EXAMPLE, output, *methods, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(list(output.glob("*.png"))) == 7
    return {path.stem: pd.read_csv(path, dtype={"comparison": str}) for path in output.glob("*.csv")}


def test_simulated_reads(tmp_path):
    tables = run(tmp_path, "--genes", "300", "--fragments", "20000")
    recovery = tables["scores"].groupby("comparison").recovery.mean()
    assert recovery["100:000"] == 1 > recovery["075:025"] > recovery["050:025"]
    agreement = tables["regions"].set_index(["kit", "region"]).correlation_with_exon["total"]
    assert agreement["intron"] > 0.7 > agreement["intergenic"]
    assert len(tables["degraded_scores"]) == 8
    assert len(tables["splicing_scores"]) == 12


def test_a_matrix_whose_names_give_the_design(tmp_path):
    study = simulate_mixtures(tmp_path / "study", reads=False, fragments=1_000_000)
    tables = run(tmp_path / "output", "--counts", study.counts)
    assert tables["kit_agreement"].correlation.item() > 0.9
    found = tables["deconvolution"]
    errors = (found.estimate - found.nominal).abs().groupby(found.method).mean()
    assert max(errors["nnls"], errors["demix"]) < 0.05 < errors["isopure"]


def test_a_replicate_named_d_is_not_degraded(db):
    db.sql("CREATE TABLE samples(sample_id, proportion, replicate) AS VALUES ('a', 1, 'D'), ('b', 1, 'R2D')")
    db.connection.execute(EXAMPLE.with_name("design.sql").read_text())
    assert db.sql("SELECT replicate FROM design WHERE degraded").fetchall() == [("R2D",)]


def test_seqc(tmp_path, data):
    folder = data / "counts" / "seqc"
    scores = run(tmp_path, "--counts", folder / "counts.tsv.gz", "--samples", folder / "samples.tsv")["scores"]
    assert list(scores.sensitivity[scores.method == "voom"]) == pytest.approx([17229, 16383, 13857, 15702], abs=10)


def test_the_simulated_design(tmp_path):
    one, again = (simulate_mixtures(tmp_path / name, reads=False, genes=100) for name in ("one", "again"))
    assert one.counts.read_bytes() == again.counts.read_bytes()
    sheet = pd.read_csv(one.samples)
    assert len(sheet) == len(sheet[["kit", "replicate", "proportion"]].drop_duplicates()) == 2 * 4 * 5
    assert set(sheet.replicate[sheet.degraded]) == {"R2D"}
    with pytest.raises(RnaduckError, match="already holds"):
        simulate_mixtures(one.directory, reads=False)
    with pytest.raises(RnaduckError, match="no setting samples"):
        simulate_mixtures(tmp_path / "other", samples=4)
