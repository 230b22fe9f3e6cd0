"""Runs RSeQC's tin.py and geneBody_coverage.py, for the benchmark and the tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

import rnaduck
from benchmarks.harness import measure

_BED12 = """
SELECT
    any_value({contig}), min(start) - 1, max(stop), transcript_id, 0, any_value(strand), min(start) - 1, max(stop), 0,
    count(*), string_agg(stop - start + 1, ',' ORDER BY start), string_agg(start - leftmost, ',' ORDER BY start)
FROM (SELECT *, min(start) OVER (PARTITION BY transcript_id) AS leftmost FROM exons)
GROUP BY transcript_id
ORDER BY ALL
"""


class Answer(NamedTuple):
    tins: dict[str, float]
    curve: list[float]
    seconds: float


class Agreement(NamedTuple):
    """Pearson correlations."""

    tin: float  # over all transcripts, with 0 for those that have too few reads
    scored_tin: float  # over those that both score
    curve: float


def bed_lines(study: rnaduck.Study, contig: str = "chrom") -> list[str]:
    return ["\t".join(map(str, row)) + "\n" for row in study.sql(_BED12.format(contig=contig)).fetchall()]


def run(bam: Path, transcripts: Sequence[str], folder: Path) -> Answer:
    (folder / "transcripts.bed").write_text("".join(transcripts))
    in_folder, inputs = ["env", "-C", folder], ["-i", bam, "-r", "transcripts.bed"]
    costs = (
        measure([*in_folder, "tin.py", *inputs]),
        measure([*in_folder, "geneBody_coverage.py", *inputs, "-o", "body", "--skip-plot"]),
    )
    rows = [line.split("\t") for line in (folder / f"{bam.stem}.tin.xls").read_text().splitlines()[1:]]
    depths = (folder / "body.geneBodyCoverage.txt").read_text().split()[102:]
    return Answer({row[0]: float(row[4]) for row in rows}, [*map(float, depths)], sum(cost.seconds for cost in costs))


def compare(study: rnaduck.Study, bam: Path, annotation: Path, flags: str, reads: str, folder: Path) -> Agreement:
    """A study of this one file, against RSeQC on its `reads`: all, assigned, or by gene.

    RSeQC credits a transcript with every read at its place, on either strand. With "by gene" each gene has a copy of
    its chromosome, which holds just the fragments that featureCounts assigns to it.
    """
    if reads != "all":
        bam = _assigned(bam, annotation, flags, reads == "by gene", folder)
    pysam.sort("-o", str(folder / "sorted.bam"), str(bam))
    pysam.index(str(folder / "sorted.bam"))
    theirs = run(folder / "sorted.bam", bed_lines(study, "gene_id" if reads == "by gene" else "chrom"), folder)
    curve = [depth for (depth,) in study.sql("SELECT depth FROM gene_body_coverage ORDER BY percentile").fetchall()]
    return Agreement(*correlate_tins(study, theirs.tins), np.corrcoef(curve, theirs.curve)[0, 1])


def correlate_tins(study: rnaduck.Study, theirs: dict[str, float]) -> tuple[float, float]:
    ours = dict(study.sql("SELECT transcript_id, tin FROM tin()").fetchall())
    pairs = np.array([(ours[name], tin) for name, tin in theirs.items()])
    return np.corrcoef(pairs.T)[0, 1], np.corrcoef(pairs[pairs.all(axis=1)].T)[0, 1]


def _assigned(bam: Path, annotation: Path, flags: str, by_gene: bool, folder: Path) -> Path:
    measure(["featureCounts", *flags.split(), "-R", "BAM", "-a", annotation, "-o", folder / "counts.txt", bam])
    genes = [line.split("\t")[0] for line in (folder / "counts.txt").read_text().splitlines()[2:]]
    with pysam.AlignmentFile(str(folder / f"{bam.name}.featureCounts.bam")) as tagged:
        names, length = genes if by_gene else tagged.references, max(tagged.lengths)
        header = pysam.AlignmentHeader.from_references(names, [length] * len(names))
        with pysam.AlignmentFile(str(folder / "assigned.bam"), "wb", header=header) as kept:
            for record in tagged:
                if record.has_tag("XT"):
                    mate_contig = "=" if record.next_reference_start >= 0 else "*"
                    moved = {"ref_name": record.get_tag("XT"), "next_ref_name": mate_contig} if by_gene else {}
                    kept.write(pysam.AlignedSegment.from_dict(record.to_dict() | moved, header))
    return folder / "assigned.bam"
