"""TIN and gene-body coverage beside RSeQC's two scripts: time on a human-size file, and agreement on real ones."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import rnaduck
from benchmarks import rseqc
from benchmarks.harness import RNADUCK, Row, measure, require
from benchmarks.inputs import alignments, human_annotation

# RSeQC needs hours for all transcripts, and takes them one by one. So it gets random batches until this time is up.
RSEQC_SECONDS = 100
BATCH = 200
# With featureCounts' flags for each.
REAL_FILES = {
    "airway_8samples_chr1_11M/SRR1039508_subset.bam": "-p --countReadPairs",
    "encode_12samples_abi1/ENCFF088HTJ.chr10_27035000_27050000.bam": "-p --countReadPairs -s 2",
    "yeast_rap1_3v3/SRR6357070.star.bam": "-s 2",
}


def run(work: Path, data: Path) -> Iterator[Row]:
    yield speed("25M paired records", alignments("paired", work, data)[0], human_annotation(data), work)
    for file, flags in REAL_FILES.items():
        yield from agreement(data / "reads" / file, flags, work)


def speed(name: str, bam: Path, annotation: Path, work: Path, budget: float = RSEQC_SECONDS) -> Row:
    """On one core, as RSeQC has no threads. The index that it needs is not timed, and nor is its start."""
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        reads, study = folder / "reads.bam", folder / "study.duckdb"
        reads.symlink_to(bam.absolute())
        measure(["samtools", "index", reads])
        ours = measure([RNADUCK, "load", study, "--threads", 1, "--annotation", annotation, reads]).seconds
        for relation in ("tin()", "gene_body_coverage"):
            ours += measure([RNADUCK, "sql", study, f"SET threads = 1; FROM {relation}", "--format", "tsv"]).seconds
        with rnaduck.connect(study, read_only=True) as db:
            transcripts = rseqc.bed_lines(db)
            random.Random(1).shuffle(transcripts)
            start_up = sum(measure([script, "--version"]).seconds for script in ("tin.py", "geneBody_coverage.py"))
            tins: dict[str, float] = {}
            spent = 0.0
            while spent < budget and len(tins) < len(transcripts):
                answer = rseqc.run(reads, transcripts[len(tins) : len(tins) + BATCH], folder)
                tins |= answer.tins
                spent += answer.seconds - start_up
            _, correlation = rseqc.correlate_tins(db, tins)
    note = (
        f"RSeQC's {spent:.0f} s for {len(tins):,} random transcripts, scaled to all {len(transcripts):,} "
        "in both scripts, though geneBody_coverage.py is often given only 3,800 housekeeping genes; "
        f"on unfiltered reads, TINs correlate at {correlation:.3f}"
    )
    theirs = spent * len(transcripts) / len(tins)
    return Row(f"load, `tin()` and `gene_body_coverage`, {name}", ours, "RSeQC's two scripts", theirs, note=note)


def agreement(bam: Path, flags: str, work: Path) -> Iterator[Row]:
    [annotation] = bam.parent.glob("*.gtf.gz")
    with rnaduck.connect() as db, tempfile.TemporaryDirectory(dir=work) as folder:
        db.load(bam, annotation=annotation)
        for reads in ("by gene", "assigned", "all"):
            found = rseqc.compare(db, bam, annotation, flags, reads, Path(folder))
            require(reads != "by gene" or min(found) >= 0.99, f"TIN and the gene-body curve of {bam}")
            subject = f"correlation with RSeQC, {bam.parent.name}, reads: {reads}"
            yield Row(f"TIN's {subject}", found.tin, unit="", note=f"{found.scored_tin:.4f} where both give one")
            yield Row(f"the curve's {subject}", found.curve, unit="")
