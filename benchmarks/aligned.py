"""Simulated studies with paralog families, aligned by real STAR and bowtie2 and quantified by salmon and RSEM.

Each step is made once and kept.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import RNADUCK, Cost, measure

THREADS = 2
FAMILIES = "--genes 1200 --families 120 --identity 0.9 1 --read-length 75 --intronic 0.05 --intergenic 0.02"


@dataclass(frozen=True)
class AlignedStudy:
    folder: Path

    @classmethod
    def simulate(cls, folder: Path, options: str) -> "AlignedStudy":
        _once(folder, lambda draft: measure([RNADUCK, "simulate", draft, "--format", "fastq", *options.split()]))
        return cls(folder)

    @property
    def annotation(self) -> Path:
        return self.folder / "genes.gtf"

    @property
    def samples(self) -> list[str]:
        return [line.split(",")[0] for line in (self.folder / "samples.csv").read_text().splitlines()[1:]]

    def transcripts(self) -> Path:
        """The prefix of RSEM's reference, which has their sequences too."""
        command = ["rsem-prepare-reference", "--gtf", self.annotation, self.folder / "genome.fa"]
        return _once(self.folder / "rsem", lambda draft: measure([*command, draft / "ref"])) / "ref"

    def star(self, sample: str, *, on_transcripts: bool = False) -> Path:
        def build(draft: Path) -> None:
            options = f"--runMode genomeGenerate --runThreadN {THREADS} --genomeSAindexNbases 11 --sjdbOverhang 74"
            inputs = ["--genomeFastaFiles", self.folder / "genome.fa", "--sjdbGTFfile", self.annotation]
            measure(["STAR", *options.split(), *inputs, "--genomeDir", draft, "--outFileNamePrefix", f"{draft}/"])

        def align(draft: Path) -> None:
            options = f"--runThreadN {THREADS} --readFilesCommand zcat --outSAMtype BAM Unsorted"
            options += " --quantMode TranscriptomeSAM --outFilterMultimapNmax 20"
            inputs = ["--genomeDir", _once(self.folder / "star", build), "--readFilesIn", *self._reads(sample)]
            measure(["STAR", *options.split(), *inputs, "--outFileNamePrefix", f"{draft}/"])

        name = "Aligned.toTranscriptome.out.bam" if on_transcripts else "Aligned.out.bam"
        return _once(self.folder / f"{sample}.star", align) / name

    def bowtie2(self, sample: str, *, as_rsem: bool = False) -> Path:
        """Without gaps, which RSEM cannot take, and with bowtie2's own scores or those that RSEM would ask for."""

        def build(draft: Path) -> None:
            measure(["bowtie2-build", "--threads", THREADS, f"{self.transcripts()}.transcripts.fa", draft / "index"])

        def align(draft: Path) -> None:
            options = f"-p {THREADS} -k 200 -X 1000 --no-mixed --no-discordant --dpad 0 --gbar 99999999"
            options += " --mp 1,1 --np 1 --score-min L,0,-0.1" * as_rsem
            first, second = self._reads(sample)
            inputs = ["-x", _once(self.folder / "bowtie2", build) / "index", "-1", first, "-2", second]
            measure(["bowtie2", *options.split(), *inputs, "-S", draft / "reads.sam"])
            measure(["samtools", "view", "-b", "-o", draft / "reads.bam", draft / "reads.sam"])
            (draft / "reads.sam").unlink()

        return _once(self.folder / f"{sample}.bowtie2{'_as_rsem' * as_rsem}", align) / "reads.bam"

    def salmon(self, bam: Path) -> Path:
        return _once(bam.with_name("salmon"), lambda draft: self.run_salmon(bam, draft)) / "quant.sf"

    def rsem(self, bam: Path) -> Path:
        return _once(bam.with_name("rsem"), lambda draft: self.run_rsem(bam, draft)) / "reads.genes.results"

    def run_salmon(self, bam: Path, output: Path) -> Cost:
        inputs = ["-t", f"{self.transcripts()}.transcripts.fa", "-a", bam]
        return measure(["salmon", "--no-version-check", "quant", "-p", THREADS, "-l", "ISR", *inputs, "-o", output])

    def run_rsem(self, bam: Path, output: Path) -> Cost:
        options = f"-p {THREADS} --alignments --paired-end --strandedness reverse --no-bam-output"
        return measure(["rsem-calculate-expression", *options.split(), bam, self.transcripts(), output / "reads"])

    def _reads(self, sample: str) -> list[Path]:
        return [self.folder / f"{sample}_R{mate}.fastq.gz" for mate in (1, 2)]


def family_study(work: Path, seed: int) -> AlignedStudy:
    return AlignedStudy.simulate(work / f"families_{seed}", f"{FAMILIES} --seed {seed} --samples 12 --fragments 100000")


def _once(folder: Path, make: Callable[[Path], object]) -> Path:
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(folder)
    return folder
