"""The nuclear copies of mitochondrial genes in human reads, and paralogs in yeast."""

import shutil

import pysam
import pytest

import rnaduck
from tests.spurious import twin

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

PARENTS = {"MTCO1P12": "MT-CO1", "MTCO2P12": "MT-CO2", "MTCO3P12": "MT-CO3", "MTATP6P1": "MT-ATP6"}
PARENTS |= {"MTND1P23": "MT-ND1", "MTND2P28": "MT-ND2"}
EVERY = "min_depth := 1, min_mismatches := 1, max_pvalue := 1"
MISMATCHES = "SELECT DISTINCT chrom, position, reference, depth, mismatches FROM consistent_mismatches({}) ORDER BY ALL"


@pytest.fixture(scope="module")
def airway(data):
    return data / "reads/airway_chr1_10M"


def verdicts(study):
    query = """
        SELECT s.gene_name, spurious, g.gene_name, reason
        FROM spurious_genes() AS s LEFT JOIN genes AS g ON g.gene_id = assistant_id
    """
    return {name: rest for name, *rest in study.sql(query).fetchall()}


def test_copies_of_mitochondrial_genes_are_flagged_and_their_parents_are_not(airway):
    with rnaduck.connect() as study:
        study.load(sorted(airway.glob("*[0-9].star.bam")), annotation=airway / "genes.gtf.gz")
        found = verdicts(study)
    assert {copy: found[copy][:2] for copy in PARENTS} == {copy: [True, parent] for copy, parent in PARENTS.items()}
    assert not any(found[parent][0] for parent in PARENTS.values())


def test_without_the_parent_only_mismatches_tell(airway):
    with rnaduck.connect() as study:
        study.load(airway / "SRR1039508.star.no_chrM.bam", annotation=airway / "genes.gtf.gz")
        is_spurious, _, reason = verdicts(study)["MTCO1P12"]
    assert not is_spurious and "may be missing from the genome" in reason


def test_paralogs_in_yeast_survive(data):
    yeast = data / "reads/yeast_rap1_3v3"
    with rnaduck.connect() as study:
        study.load(sorted(yeast.glob("*[03].star.bam")), annotation=yeast / "genes.gtf.gz")
        found = verdicts(study)
    assert (found["SSA1"][:2], found["SSA2"][:2]) == ([False, "SSA2"], [False, "SSA1"])


@pytest.fixture(scope="module")
def slices(airway, tmp_path_factory):
    """A few thousand records, with MD tags and without."""
    folder = tmp_path_factory.mktemp("slices")
    for name, options in (("tagged", []), ("bare", ["-x", "MD"])):
        chosen = ["-s", "1.04", "-o", str(folder / f"{name}.bam"), str(airway / "SRR1039508.star.bam")]
        pysam.view(*options, *chosen, catch_stdout=False)
    return folder


def test_pileups_from_md_tags_and_from_the_fasta_agree_with_the_twin(airway, slices):
    depth, wrong = twin.pile_up(slices / "tagged.bam")
    genome, found = airway / "genome.fa.gz", []
    for name in ("tagged", "bare"):
        with rnaduck.connect() as study:
            study.load(slices / f"{name}.bam", annotation=airway / "genes.gtf.gz")
            found.append(study.sql(MISMATCHES.format(f"fasta := '{genome}', {EVERY}")).fetchall())
    assert found[0] == found[1] and len(found[0]) > 100
    with pysam.FastaFile(str(genome)) as fasta:
        for chrom, at, *values in found[0]:
            assert values == [fasta.fetch(chrom, at - 1, at).upper(), depth[chrom, at], wrong[chrom, at]]


@pytest.mark.parametrize(("keep", "evidence"), [("", "placements"), ("MD", "mismatches"), ("MD,sequences", "alleles")])
def test_what_was_kept_stands_in_for_a_file_that_is_gone(airway, slices, tmp_path, keep, evidence):
    bam = shutil.copy(slices / "tagged.bam", tmp_path / "s.bam")
    with rnaduck.connect() as study:
        study.load(bam, annotation=airway / "genes.gtf.gz", keep=keep or ())
        before = {row[:3] for row in study.sql(MISMATCHES.format(EVERY)).fetchall()}
        bam.unlink()
        query = "SELECT evidence, note, spurious FROM spurious_genes() WHERE gene_name = 'MTCO3P12'"
        [(found, note, is_spurious)] = study.sql(query).fetchall()
        assert (found, is_spurious) == (evidence, True)
        assert note is None if evidence == "alleles" else "s.bam is gone" in note
        if keep:
            after = {row[:3] for row in study.sql(MISMATCHES.format(EVERY)).fetchall()}
            assert len(before & after) >= 0.98 * len(before) > 100
