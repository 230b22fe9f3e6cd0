"""The simulated alignments that the benchmarks read. They are made once and kept."""

import shutil
from pathlib import Path

from benchmarks.harness import RNADUCK, measure

# With 15% of them multi-mapped, ten million pairs make 25 million records.
_STUDIES = {
    "paired": "--seed 1 --samples 4 --fragments 10000000",
    "six": "--seed 5 --samples 6 --fragments 10000000",
    "single": "--seed 2 --samples 2 --fragments 20000000 --single",
    "unsorted": "--seed 3 --samples 2 --fragments 10000000 --no-sort",
    "tenfold": "--seed 4 --samples 1 --fragments 100000000",
    "cohort": "--seed 5 --samples 2 --fragments 800000",
}


def human_annotation(data: Path) -> Path:
    return data / "reads/ensembl75_human/Homo_sapiens.GRCh37.75.chr.gtf.gz"


def alignments(study: str, work: Path, data: Path) -> list[Path]:
    folder, draft = work / study, work / f"{study}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        options = _STUDIES[study].split()
        measure([RNADUCK, "simulate", draft, "--annotation", human_annotation(data), "--no-origins", *options])
        draft.rename(folder)
    return sorted(folder.glob("*.bam"))
