"""What columns and files are called."""

import re
from pathlib import PurePath

# What aligners, counters and pipelines append to a sample's name.
_ENDING = re.compile(
    r"""(?: \.(?:gz|bam|sam|cram|txt|tsv|tab|csv|sf|out|m8|b6|blast|blastn)
          | (?:^|[._-])(?:sorted|sort|srt|namesorted|markdup|mkdup|rmdup|dedup|umi_dedup|aligned|accepted_hits
                         |counts?|htseq|featurecounts|quant|quant\.genes)
          | \.(?:star|hisat2?|bowtie2|bwa|tophat2?|genome|transcriptome)
          | [._-]?(?:Aligned\.sortedByCoord|Aligned\.toTranscriptome|Aligned(?=\.out)|ReadsPerGene)(?:\.out)?
        )$""",
    re.IGNORECASE | re.VERBOSE,
)


def key(heading: str) -> str:
    """A heading without case, spaces or punctuation, so that `Sample ID` is `sample_id`."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def sample_name(path: PurePath) -> str:
    """The sample that a file is named after: `c1.markdup.sorted.bam` and `c1/accepted_hits.bam` are both `c1`."""
    name = path.name
    while ending := _ENDING.search(name):
        name = name[: ending.start()]
    return name or path.parent.name or path.name
