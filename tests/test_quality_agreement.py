"""Region counts against featureCounts, and TIN and the gene-body curve against RSeQC."""

import random
import subprocess

import pytest

import rnaduck
from benchmarks import rseqc
from tests import inputs, quality_twin
from tests.test_real_reads import SETS, exons_of, files_of, without_mate_numbers

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


def flags_for(strand, paired):
    return f"-s {['none', 'forward', 'reverse'].index(strand)}" + " -p --countReadPairs" * paired


def assert_regions_equal_featurecounts(program, study, exons, bam, flags, folder):
    for column, regions in zip(("body", "extended"), quality_twin.bodies_of(exons), strict=True):
        command = [program, *flags.split(), "-a", inputs.write_gtf(folder / "regions.gtf", regions), "-o", "out", bam]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        rows = [line.split("\t") for line in (folder / "out").read_text().splitlines()[2:]]
        theirs = {row[0]: int(row[6]) for row in rows}
        assert any(theirs.values())
        assert dict(study.sql(f"SELECT gene_id, {column} FROM region_counts").fetchall()) == theirs


@pytest.fixture(params=SETS)
def real(request, data, tmp_path):
    """A study of a set's first file; its annotation; the file as the peers can read it; and featureCounts' flags."""
    annotation, (bam, *_) = files_of(data / "reads" / request.param)
    with rnaduck.connect() as study:
        study.load(bam, annotation=annotation)
        readable = without_mate_numbers(bam, tmp_path) if request.param == "degnorm_chr21" else bam
        yield study, annotation, readable, flags_for(*SETS[request.param])


def test_real_region_counts_equal_featurecounts(real, peer, tmp_path):
    study, annotation, bam, flags = real
    assert_regions_equal_featurecounts(peer("featureCounts"), study, exons_of(annotation), bam, flags, tmp_path)


def test_tin_and_the_curve_follow_rseqc(real, peer, tmp_path):
    for program in ("featureCounts", "tin.py", "geneBody_coverage.py"):
        peer(program)
    study, annotation, bam, flags = real
    if not inputs.THOROUGH and study.sql("FROM transcripts").shape[0] > 1000:
        pytest.skip("RSeQC is slow on this many transcripts")
    assert min(rseqc.compare(study, bam, annotation, flags, "by gene", tmp_path)) >= 0.99


@pytest.mark.parametrize("seed", range(18 if inputs.THOROUGH else 6))
def test_random_region_counts_equal_featurecounts(peer, tmp_path, seed):
    """The reads and genes stay clear of the differences that docs/count.md lists."""
    rng, strand, paired = random.Random(seed), ["none", "forward", "reverse"][seed % 3], seed % 6 < 3
    exons = [exon for exon in inputs.random_exons(rng) if exon.strand != "."]
    records = []
    for number in range(1500):
        starts, chrom = [rng.randint(1, 3500)] * 2, rng.choice(["chr1", "chr2"])
        starts[1] += rng.randint(0, 300)
        cigars = tuple(rng.choice(["20M", "3S30M", "10M300N10M", "5M40N5M1I9M"]) for _ in starts)
        rest, backward = {"chrom": chrom, "NH": rng.choice([1, 1, 1, 2])}, rng.random() < 0.5
        if paired:
            records += inputs.pair(f"r{number}", *starts, cigars, reverse=(backward, not backward), **rest)
        else:
            records += inputs.read(f"r{number}", starts[0], cigars[0], flag=inputs.REVERSE * backward, **rest)
    bam = inputs.write_bam(tmp_path / "s.bam", inputs.Library(inputs.by_position(records)))
    with rnaduck.connect() as study:
        study.load(bam, annotation=inputs.write_gtf(tmp_path / "genes.gtf", exons), strand=strand)
        assert_regions_equal_featurecounts(
            peer("featureCounts"), study, exons, bam, flags_for(strand, paired), tmp_path
        )
