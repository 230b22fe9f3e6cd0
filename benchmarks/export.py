"""Exports of a large matrix, and tracks of a human library."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import rnaduck
from benchmarks.harness import RNADUCK, Row, measure
from benchmarks.inputs import alignments, human_annotation

GENES, SAMPLES = 60_000, 200
OF_THE_MATRIX = [
    *(f"counts -o out.{ending}" for ending in ("tsv", "parquet", "h5ad", "xlsx")),
    *(f"{what} -o out.tsv" for what in ("tpm", "normalized", "deseq2", "edger")),
]
OF_THE_LIBRARY = ["bedgraph -o out.bg", "bigwig -o out.bw", "bigwig --reads all -o out.bw"]


def run(work: Path, data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        matrix, library = Path(scratch, "matrix.duckdb"), Path(scratch, "library.duckdb")
        load_matrix(matrix)
        measure([RNADUCK, "load", library, "--annotation", human_annotation(data), alignments("paired", work, data)[0]])
        for study, size, exports in [
            (matrix, f"{GENES:,} genes x {SAMPLES} samples", OF_THE_MATRIX),
            (library, "25 million records", OF_THE_LIBRARY),
        ]:
            for export in exports:
                *arguments, output = export.split()
                cost = measure([RNADUCK, "export", study, *arguments, Path(scratch, output)])
                yield Row(f"`export {export}`, {size}", cost.seconds, note=f"{cost.peak_gb:.1f} GB")


def load_matrix(path: Path) -> None:
    rng = np.random.default_rng(5)
    means = np.exp(rng.normal(2, 2.5, GENES))
    counts = {f"sample_{place:03d}": rng.negative_binomial(10, 10 / (10 + means)) for place in range(SAMPLES)}
    genes = {"gene_id": [f"ENSG{place:011d}" for place in range(GENES)], "Length": rng.integers(300, 9000, GENES)}
    sheet = {"sample": list(counts), "condition": ["control", "treated"] * (SAMPLES // 2)}
    with rnaduck.connect(path) as db:
        db.load(counts=pa.table(genes | counts), samples=pa.table(sheet))
