"""`demo`, and `run` with its report beside the four programs that it stands in for."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks import quality
from benchmarks.harness import RNADUCK, Row, measure, require
from benchmarks.inputs import alignments, human_annotation

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
DEGNORM_GENES = 60

_SOME_GENES = f"""
CREATE TEMP TABLE fitted AS
SELECT gene_id FROM degradation JOIN counts USING (sample_id, gene_id)
GROUP BY gene_id HAVING count(di) > 0 AND min(count) > 0;
CREATE TEMP TABLE chosen AS FROM fitted ORDER BY md5(gene_id) LIMIT {DEGNORM_GENES};
"""
_AGREEMENT = """
SELECT countif(ours.padj < 0.05 AND theirs.padj < 0.05) / countif(least(ours.padj, theirs.padj) < 0.05)
FROM findings AS ours JOIN read_csv(?) AS theirs USING (gene_id)
"""


def run(work: Path, data: Path) -> Iterator[Row]:
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory(dir=work) as folder:
            times.append(measure([RNADUCK, "demo", folder]).seconds)
    yield Row("`demo`, with its report", statistics.median(times), note="median of three; the kernels are compiled")
    yield from beside_peers("6 x 25M paired records", alignments("six", work, data), human_annotation(data), work)


def beside_peers(
    name: str, files: list[Path], annotation: Path, work: Path, budget: float = quality.RSEQC_SECONDS
) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        study, sheet = folder / "study.duckdb", folder / "samples.csv"
        sheet.write_text("sample,bam,condition\n" + "".join(f"{f.stem},{f},{f.stem[:7]}\n" for f in files))
        command = [RNADUCK, "run", study, "--annotation", annotation, "--samples", sheet]
        ours = measure([*command, "--report", folder / "report.html"])
        again = measure(command)
        counts, tests = folder / "counts.txt", folder / "deseq2.csv"
        flags = f"-T {CORES} -p --countReadPairs -s 2".split()
        peers = {
            "featureCounts": measure(["featureCounts", *flags, "-a", annotation, "-o", counts, *files]).seconds,
            "DESeq2": measure(["Rscript", HERE / "findings.R", counts, tests]).seconds,
            "RSeQC": quality.speed(name, files[0], annotation, work, budget).theirs * len(files) / CORES,
        }
        with duckdb.connect(study, read_only=True) as connection:
            require(connection.execute(_AGREEMENT, [str(tests)]).fetchall()[0][0] >= 0.99, "the calls of DESeq2")
            peers["DegNorm"] = _degnorm_seconds(connection, folder)
    note = (
        f"{ours.peak_gb:.2f} GB; {', '.join(f'{peer} {seconds:,.0f} s' for peer, seconds in peers.items())}. "
        f"RSeQC is scaled from {budget:.0f} s of random transcripts in one file, as if {CORES} files ran at once; "
        f"DegNorm from {DEGNORM_GENES} random genes, without its pass over the reads"
    )
    yield Row(f"`run --report`, {name}", ours.seconds, "all four", sum(peers.values()), note=note)
    yield Row(f"`run` again, with nothing changed, {name}", again.seconds)


def _degnorm_seconds(connection: duckdb.DuckDBPyConnection, folder: Path) -> float:
    connection.execute(_SOME_GENES)
    genes = [gene for (gene,) in connection.execute("FROM chosen").fetchall()]
    for name in ("coverage", "counts"):
        order = "gene_id, sample_id" + ", start" * (name == "coverage")
        rows = connection.sql(f"FROM {name} WHERE gene_id IN ? ORDER BY {order}", params=[genes])
        rows.write_csv(str(folder / f"{name}.tsv.gz"), sep="\t")
    output = measure(["Rscript", HERE / "degradation.R", folder, CORES, folder / "degnorm.csv"]).output
    return float(output.split()[-1]) * connection.execute("SELECT count(*) FROM fitted").fetchall()[0][0] / len(genes)
