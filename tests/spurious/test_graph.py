"""The sharing graph, the position maps and rescue, against their twin on awkward placements."""

import itertools
import random
from collections import defaultdict

import pytest

import rnaduck
from tests import inputs
from tests.inputs import Exon
from tests.spurious import twin

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

# Each is a copy of the same 300 bases. B is inverted, C has other introns, and D lies over A.
EXONS = [
    *(Exon("A", "chr1", start, start + 99, "+") for start in (1001, 2001, 4051)),
    Exon("B", "chr2", 2001, 2300, "-"),
    *(Exon("C", "chr1", *ends, "+") for ends in ((9001, 9150), (9301, 9450))),
    Exon("D", "chr1", 2001, 2100, "-"),
]
GENES = {
    gene: {(exon.chrom, at) for exon in own for at in range(exon.start, exon.stop + 1)}
    for gene, own in itertools.groupby(EXONS, lambda exon: exon.gene)
}


def random_records(seed):
    """Some placements are shifted, so that votes conflict and some fall off an end."""
    rng, records = random.Random(seed), []
    for number in range(90):
        genes = rng.sample("ABC", rng.choice([1, 1, 1, 2, 2, 3]))
        offsets = [rng.randrange(220)]
        offsets += [offsets[0] + rng.randrange(40)] * (seed % 2)
        for hit, gene in enumerate(genes):
            places = sorted(GENES[gene], reverse=gene == "B")
            starts, cigars = zip(*(_aligned(rng, places, offset) for offset in offsets), strict=True)
            tags = {"NH": len(genes), "HI": hit, "NM": rng.randrange(3), "chrom": places[0][0]}
            secondary, is_reverse = inputs.SECONDARY * (hit > 0), (gene == "B") != (number % 3 == 0)
            if seed % 2:
                records += inputs.pair(
                    f"r{number}", *starts, cigars, flag=secondary, reverse=(is_reverse, not is_reverse), **tags
                )
            else:
                records += inputs.read(
                    f"r{number}", starts[0], cigars[0], flag=secondary | inputs.REVERSE * is_reverse, **tags
                )
    return records


def _aligned(rng, places, offset):
    own = sorted(position for _, position in places[offset : offset + 40])
    clips, shift = [rng.choice([0, 0, 0, 3]) for _ in range(2)], rng.choice([0] * 12 + [1, -3, 30])
    own = own[clips[0] : len(own) - clips[1]]
    letters = rng.choice("SH") * clips[0] + "M"
    for left, right in itertools.pairwise(own):
        letters += "N" * (right - left - 1) + "M"
    if "N" not in letters:
        letters = letters[:20] + rng.choice(["M"] * 10 + ["I", "DM"]) + letters[21:]
    cigar = "".join(f"{len(list(run))}{letter}" for letter, run in itertools.groupby(letters + "S" * clips[1]))
    return own[0] + shift, cigar


@pytest.fixture(scope="module", params=range(6 if inputs.THOROUGH else 2))
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    bam = inputs.write_bam(folder / "s.bam", inputs.Library(random_records(request.param)))
    held = twin.attract(twin.read_placements(bam), GENES)
    with rnaduck.connect() as study:
        study.load(bam, annotation=inputs.write_gtf(folder / "genes.gtf", EXONS), strand="none", keep="names")
        yield study, held, twin.position_maps(held, GENES)


def rescues(held, maps):
    moved = {
        (name, a, b): twin.rescue(hits[a], images)
        for (a, b), images in maps.items()
        for name, hits in held.items()
        if a in hits and b not in hits
    }
    return {key: bases for key, bases in moved.items() if bases}


def test_position_maps(case):
    study, _, maps = case
    found = defaultdict(dict)
    for a, b, chrom, start, stop, other, low, high, turn in study.sql(
        "FROM position_map(unannotated := false)"
    ).fetchall():
        for position, image in zip(range(start, stop + 1), range(low, high + 1)[::turn], strict=True):
            found[a, b][chrom, position] = (other, image), turn
    assert found == maps
    assert ("A", "B") in found and ("A", "D") not in found


def test_the_features_of_edges(case):
    study, held, maps = case
    rescued, expected = rescues(held, maps), {}
    for (a, b), images in maps.items():
        own = [hits for hits in held.values() if a in hits]
        covered = {place for hits in own for place in hits[a].bases.values()} & GENES[a]
        shared, moved = sum(b in hits for hits in own), sum(key[1:] == (a, b) for key in rescued)
        shares = len(own) / len(held), (shared + moved) / len(own), len(covered & images.keys()) / len(covered)
        expected[a, b] = shared, moved, a in "BD", *shares
    columns = (
        "shared, rescued, single_exon_target, nr_target, mf_target, mr_target, mf_assistant, mr_difference, cm_target"
    )
    rows = study.sql(f"SELECT gene_id, assistant_id, {columns} FROM sharing_graph(unannotated := false)").fetchall()
    assert len(rows) == len(expected)
    for a, b, *values, mismatches in rows:
        assert values == pytest.approx([*expected[a, b], expected[b, a][4], expected[a, b][5] - expected[b, a][5]])
        assert mismatches is None


def test_rescued_placements(case):
    study, held, maps = case
    found = defaultdict(dict)
    query = """
        SELECT name, from_id, gene_id, mate, chrom, start, stop, strand, read_start
        FROM rescued_placements('B', unannotated := false)
        JOIN (SELECT DISTINCT read_id, name FROM alignments) USING (read_id)
    """
    for name, a, b, mate, chrom, start, stop, strand, first in study.sql(query).fetchall():
        for step in range(stop - start + 1):
            found[name, a, b][mate, first - 1 + (step if strand == "+" else -step)] = chrom, start + step
    assert len(found) > 10
    assert found == {key: bases for key, bases in rescues(held, maps).items() if "B" in key}


def test_a_rescued_placement_gains_a_mismatch_where_the_loci_differ(case, tmp_path):
    study, held, maps = case
    rng = random.Random(0)
    genome = {chrom: "".join(rng.choices("ACGT", k=12_000)).ljust(size, "N") for chrom, size in inputs.CONTIGS.items()}
    (tmp_path / "genome.fa").write_text("".join(f">{chrom}\n{bases}\n" for chrom, bases in genome.items()))

    def base(place, turn=1):
        letter = genome[place[0]][place[1] - 1]
        return letter if turn > 0 else "TGCA"["ACGT".index(letter)]

    expected = sum(
        base(image) != base(held[name][a].bases[key], maps[a, b][held[name][a].bases[key]][1])
        for (name, a, b), bases in rescues(held, maps).items()
        for key, image in bases.items()
        if "B" in (a, b)
    )
    query = "SELECT sum(differences) FROM rescued_placements('B', fasta := ?, unannotated := false)"
    assert study.sql(query, params=[str(tmp_path / "genome.fa")]).fetchall() == [(expected,)]


def test_a_removed_gene_gives_its_fragments_to_those_that_remain(case):
    study, held, maps = case
    rescued = rescues(held, maps)
    query = """
        WITH mine AS (SELECT gene_id, gene_id != 'A' AS spurious FROM genes)
        SELECT gene_id, count FROM reassigned_counts(loci := 'mine', unannotated := false)
    """
    reaches = sum("A" in hits or any((name, gene, "A") in rescued for gene in hits) for name, hits in held.items())
    assert dict(study.sql(query).fetchall()) == {"A": reaches, "B": 0, "C": 0, "D": 0}


def test_reads_outside_the_genes_make_a_locus_from_five_fragments_within_fifty_bases(tmp_path):
    records = []
    for number, start in enumerate([101, 171, 181, 191, 201, 272, 900, 901, 902, 903]):
        records += inputs.read(f"r{number}", 1001 + number, NH=2)
        records += inputs.read(f"r{number}", start, chrom="scaffold", flag=inputs.SECONDARY, NH=2)
    with rnaduck.connect() as study:
        bam = inputs.write_bam(tmp_path / "s.bam", inputs.Library(records))
        study.load(bam, annotation=inputs.write_gtf(tmp_path / "genes.gtf", EXONS), strand="none")
        rows = study.sql("SELECT gene_id, annotated, fragments, component FROM spurious_genes() ORDER BY 1").fetchall()
    assert rows == [("A", True, 10, 1), ("scaffold:101-220", False, 5, 1)]
