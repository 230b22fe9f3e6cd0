"""TIN and gene-body coverage beside RSeQC's two scripts: their time on a human-size file, and agreement on real ones."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row
from benchmarks.inputs import alignments, human_annotation

# RSeQC takes hours for all, and its time is a sum over the transcripts.
SAMPLED_TRANSCRIPTS = 400
# The first file of each set, and featureCounts' flags for it.
REAL_FILES = {
    "airway_8samples_chr1_11M/SRR1039508_subset.bam": "-p --countReadPairs",
    "yeast_rap1_3v3/SRR6357070.star.bam": "-s 2",
}


def run(work: Path, data: Path) -> Iterator[Row]:
    yield speed(alignments("paired", work, data)[0], human_annotation(data), work)
