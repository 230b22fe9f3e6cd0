"""Runs real aligners and StringTie on simulated reads. Each output is made once and kept."""

import itertools
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pysam

from rnaduck.annotation import read_annotation
from rnaduck.errors import RnaduckError
from rnaduck.files import written_whole
from rnaduck.udfs.machine import allowed_cores

_HISAT2 = "hisat2 --dta -p {threads} --reorder -x {index}/genome -1 {reads1} -2 {reads2}"
_STAR = "STAR --runThreadN {threads} --genomeDir {index} --readFilesIn {reads1} {reads2} --readFilesCommand 'gzip -dc'"
_STAR += " --outStd SAM --outSAMstrandField intronMotif --outFileNamePrefix {index}/run."
_TAGS = " --outSAMattributes NH HI AS NM MD"
_STAR_INDEX = "STAR --runMode genomeGenerate --runThreadN {threads} --genomeDir {index} --genomeFastaFiles {fasta}"
_STAR_INDEX += " --genomeSAindexNbases {seed_length} --outFileNamePrefix {index}/"
_INDEXES = {
    "hisat2": "hisat2-build -p {threads} {fasta} {index}/genome",
    "star": _STAR_INDEX,
    "star-annotated": _STAR_INDEX + " --sjdbGTFfile {annotation}",
}
# Each has its index and its command.
ALIGNERS = {
    "hisat2": ("hisat2", _HISAT2),
    "hisat2-annotated": ("hisat2", _HISAT2 + " --known-splicesite-infile {sites}"),
    "hisat2-secondary": ("hisat2", _HISAT2 + " --secondary"),
    "star": ("star", _STAR + _TAGS),
    "star-annotated": ("star-annotated", _STAR + _TAGS),
    "star-default-tags": ("star-annotated", _STAR),
}


def align(aligner: str, fasta: Path, annotation: Path, reads: Sequence[Path], bam: Path, indexes: Path) -> Path:
    """`aligner` is one of ALIGNERS, or a command that reads {reads1} and {reads2} and prints SAM or BAM."""
    if bam.exists():
        return bam
    fields: dict[str, object] = {"fasta": fasta, "annotation": annotation, "threads": min(allowed_cores(), 8)}
    fields |= {"reads1": reads[0], "reads2": reads[-1]}
    kind, command = ALIGNERS.get(aligner, (None, aligner))
    if kind:
        # STAR's manual gives this length for small genomes.
        seed_length = min(14, fasta.stat().st_size.bit_length() // 2 - 1)
        index = indexes / kind
        fields |= {"index": index, "seed_length": seed_length, "sites": index / "splice_sites.txt"}
        index.mkdir(parents=True, exist_ok=True)
        _run(_INDEXES[kind], fields, index / "built.log")
        if "{sites}" in command:
            _write_splice_sites(annotation, index / "splice_sites.txt")
    unsorted = _run(command, fields, bam.with_suffix(".unsorted"))
    try:
        with written_whole(bam) as draft:
            pysam.sort("-l", "1", "-O", "bam", "-o", str(draft), str(unsorted))
    except pysam.utils.SamtoolsError:
        raise RnaduckError(f"The aligner's command must print SAM or BAM, but `{command}` did not.") from None
    finally:
        unsorted.unlink()
    return bam


def assemble(bam: Path) -> Path:
    """StringTie's genes, without a guide."""
    return _run("stringtie {bam}", {"bam": bam}, bam.with_suffix(".gtf"), folder=bam.parent)


def _write_splice_sites(annotation: Path, output: Path) -> None:
    """As HISAT2's manual asks: the exonic base on each side of an intron, from 0."""
    columns = ["transcript_key", "chrom", "start", "stop", "strand"]
    exons = sorted(zip(*read_annotation(annotation).exons.select(columns).to_pydict().values(), strict=True))
    sites = {
        (left[1], left[3] - 1, right[2] - 1, left[4])
        for left, right in itertools.pairwise(exons)
        if left[:2] == right[:2]
    }
    output.write_text("".join("\t".join(map(str, site)) + "\n" for site in sorted(sites)))


def _run(command: str, fields: dict[str, object], output: Path, folder: Path | None = None) -> Path:
    if output.exists():
        return output
    words = shlex.split(command)
    for name, value in fields.items():
        words = [word.replace(f"{{{name}}}", str(value)) for word in words]
    with written_whole(output) as draft, draft.open("wb") as printed:
        try:
            done = subprocess.run(words, stdout=printed, stderr=subprocess.PIPE, cwd=folder)
        except FileNotFoundError:
            raise RnaduckError(f"Training needs {words[0]}, which is not on the PATH.") from None
        if done.returncode:
            raise RnaduckError(f"{shlex.join(words)} failed: {done.stderr.decode(errors='replace')[-500:].strip()}")
    return output
