"""The files that snippets may name. They are made once; each page gets them afresh."""

import fcntl
import gzip
import os
import shutil
from pathlib import Path

import polars as pl

import rnaduck
from rnaduck.exporting import export
from rnaduck.simulator import simulate_mixtures
from tests.manual.snippets import ROOT, STUDY, run_rnaduck

DEEPEST_SIMULATION = 100_000

_COVARIATES = {"donor": ["d1", "d2", "d3"] * 2, "cell": ["c1", "c2", "c3"] * 2, "batch": [1, 1, 2] * 2}


def make_usual_files():
    study = rnaduck.simulate(".", genes=220, fragments=12_000, origins=False, samples=6)
    # The most abundant gene of its own gets a well-known name and id.
    truth = pl.read_csv("true_counts.csv").group_by("gene_id").agg(pl.col("unique_count").sum())
    gene = truth.sort("unique_count", "gene_id")["gene_id"][-1]
    text = study.annotation.read_text().replace(gene, "ENSG00000157227").replace(f'"Sim{int(gene[4:])}"', '"GAPDH"')
    study.annotation.write_text(text)
    for name in ("genes.gtf", "genome.fa"):
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes(), 1))
    pl.read_csv("samples.csv").hstack(pl.DataFrame(_COVARIATES)).write_csv("samples.csv")
    rnaduck.run(STUDY, annotation="genes.gtf.gz", samples="samples.csv")

    for name, sample in {"a": "control_1", "b": "treated_1", "late": "treated_2"}.items():
        shutil.copy(f"{sample}.bam", f"{name}.bam")
    with rnaduck.connect(STUDY) as db:
        export(db, "counts", "counts.tsv")
        export(db, "SELECT chrom, start, start + 200 AS stop FROM genes", "peaks.csv")
        export(db, "SELECT gene_id, log2fc FROM de_results", "qpcr.csv")
    shutil.copy("genes.gtf.gz", "human.gtf.gz")
    shutil.copytree(ROOT / "examples", "examples")


def copy_demo(tmp_path_factory, target):
    """The demo is made once, also among the workers of xdist."""
    base = tmp_path_factory.getbasetemp()
    home = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with (home / "demo.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "shared_demo/report.html").exists():
            run_rnaduck("demo", str(home / "shared_demo"))
    shutil.copytree(home / "shared_demo", target)


def add_parts(code):
    """Studies of one sample, to merge, or a sample to remove. They are made when code first names them."""
    for name, reads in (("c1", "a.bam"), ("c2", "b.bam")):
        part = Path(f"../{name}.duckdb")
        if part.name in code or f'"{name}"' in code:
            shutil.copy(reads, f"{name}.bam")
            if not part.exists():
                with rnaduck.connect(part) as db:
                    db.load(f"{name}.bam", annotation="genes.gtf.gz")
            if part.name in code:
                shutil.copy(part, part.name)
            else:
                rnaduck.merge(STUDY, part)


def _add_tins():
    with rnaduck.connect(STUDY) as db:
        db.sql("CREATE TABLE from_rseqc AS FROM tin()")


def _start_from_salmon():
    Path(STUDY).unlink()
    counts = pl.read_csv("counts.tsv", separator="\t")
    samples = counts.columns[1:]
    counts.write_csv("salmon.merged.gene_counts.tsv", separator="\t")
    lengths = counts.with_columns(pl.lit(1500.5).alias(name) for name in samples)
    lengths.write_csv("salmon.merged.gene_lengths.tsv", separator="\t")
    for name in samples:
        Path(name).mkdir()
        quant = counts.select(Name="gene_id", Length=1700, EffectiveLength=1500.5, TPM=pl.col(name), NumReads=name)
        quant.write_csv(f"{name}/quant.genes.sf", separator="\t")
    paths = [f"{name}/quant.genes.sf" for name in samples]
    pl.DataFrame({"sample": samples, "path": paths}).write_csv("sheet_of_quant_files.csv")


def _start_from_a_titration():
    Path(STUDY).unlink()
    study = simulate_mixtures("mixed", genes=100, fragments=4000)
    sheet = pl.read_csv(study.samples).filter(pl.col("kit") == "total", pl.col("replicate").is_in(["R1", "R2"]))
    sheet = sheet.filter(pl.col("proportion") != 0.5).with_columns(
        condition=pl.col("proportion").replace_strict({1.0: "A", 0.0: "B", 0.75: "C", 0.25: "D"}),
        bam="mixed/" + pl.col("bam"),
    )
    with rnaduck.connect(STUDY) as db:
        db.load(annotation=study.annotation, samples=sheet, alignments=False)


# What a page needs beside the usual files, or in their place.
PREPARATIONS = {
    "docs/count-matrices.md": _start_from_salmon,
    "docs/methods/comparators.md": _add_tins,
    "docs/mixtures.md": _start_from_a_titration,
}
