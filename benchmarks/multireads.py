"""The speed of what is made of ambiguous reads, beside salmon and RSEM."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import rnaduck
from benchmarks.aligned import THREADS, AlignedStudy
from benchmarks.harness import RNADUCK, Row, measure, require
from benchmarks.inputs import alignments, human_annotation
from benchmarks.reads import query_seconds

LARGE = "--seed 5 --genes 5000 --samples 1 --fragments 4000000 --read-length 75 --no-origins"
SAMPLES = 6


def queries(work: Path, data: Path) -> Iterator[Row]:
    """Six samples of 25 million records on the human genome; two files are loaded twice."""
    files, study, sheet = alignments("paired", work, data), work / "study.duckdb", work / "sheet.csv"
    study.unlink(missing_ok=True)
    for copy, some in (("a", files), ("b", files[1:3])):
        sheet.write_text("sample,bam,condition\n" + "".join(f"{copy}{f.stem},{f},{f.stem[:7]}\n" for f in some))
        measure([RNADUCK, "load", study, "--samples", sheet, "--annotation", human_annotation(data), "--no-alignments"])
    with rnaduck.connect(study, read_only=True) as db:
        for call in (
            "fuzzy_de('treated', 'control')",
            "multiread_counts('em')",
            "gene_groups()",
            "ambiguity_de('treated', 'control')",
        ):
            yield Row(f"`{call}`, {SAMPLES} human samples", query_seconds(db, f"FROM {call}"))


def beside_peers(work: Path, data: Path) -> Iterator[Row]:
    """One sample of four million pairs, as STAR aligned it to the transcripts."""
    made = AlignedStudy.simulate(work / "large_transcriptome", LARGE)
    bam, study, task = (
        made.star("control_1", on_transcripts=True),
        work / "study.duckdb",
        "load and `em`, 4M pairs on transcripts",
    )
    study.unlink(missing_ok=True)
    measure(["cksum", bam])
    loading = measure([RNADUCK, "load", study, bam, "--annotation", made.annotation, "--threads", THREADS])
    fitting = measure([RNADUCK, "sql", study, "FROM multiread_counts('em')", "-o", work / "em.csv"])
    ours, note = loading.seconds + fitting.seconds, f"peak {max(loading.peak_gb, fitting.peak_gb):.2f} GB"
    with tempfile.TemporaryDirectory(dir=work) as folder, rnaduck.connect(study, read_only=True) as db:
        yield Row("`em` alone on that sample", query_seconds(db, "FROM multiread_counts('em')"))
        yield Row(task, ours, "`salmon quant -a`", made.run_salmon(bam, Path(folder)).seconds, note=note)
        rsem = made.run_rsem(bam, Path(folder))
        agreement = (
            "SELECT corr(ln(count + 1), ln(expected_count + 1)) FROM read_csv(?) JOIN read_csv(?) USING (gene_id)"
        )
        [(correlation,)] = db.sql(agreement, params=[str(work / "em.csv"), f"{folder}/reads.genes.results"]).fetchall()
        require(correlation > 0.99, "em and RSEM")
        yield Row(task, ours, "RSEM", rsem.seconds, note=f"log counts correlate at {correlation:.4f}")
