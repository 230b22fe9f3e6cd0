"""Every table that is made from reads, against the slow twin."""

import random

import pytest

import rnaduck
from rnaduck.loading import LoadOptions, load
from rnaduck.reads import coverage, interner, pages, spill
from rnaduck.reads.scan import ScanSettings
from tests import inputs, twin
from tests.inputs import AWKWARD, EXONS, REVERSE, SECONDARY, Exon, Library, read, write_bam, write_gtf, write_sheet

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


def loaded(scan=None, **options):
    with rnaduck.connect() as study:
        load(study.connection, LoadOptions(**options), scan or ScanSettings())
        return twin.stored(study)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Each awkward library's file, and its tables."""
    folder = tmp_path_factory.mktemp("awkward")
    paths = {name: write_bam(folder / f"{name}.bam", library) for name, library in AWKWARD.items()}
    return paths, loaded(files=list(paths.values()), annotation=write_gtf(folder / "genes.gtf", EXONS))


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_alignments(awkward, name):
    paths, found = awkward
    twin.assert_same(found[name], twin.expected([paths[name]], EXONS))


@pytest.mark.parametrize("strand", ["forward", "reverse"])
def test_awkward_alignments_on_a_declared_strand(tmp_path, strand):
    names = ["spliced", "votes", "orphans", "half_mapped", "chimeric", "multi_without_nh"]
    records = [record._replace(name=name + record.name) for name in names for record in AWKWARD[name].records]
    path = write_bam(tmp_path / "s.bam", Library(records))
    found = loaded(files=[path], annotation=write_gtf(tmp_path / "genes.gtf", EXONS), strand=strand)
    twin.assert_same(found["s"], twin.expected([path], EXONS, strand))


def write_study(folder, seed):
    """The options that load a random study, and what it should hold. Its first three files are one sample."""
    exons, libraries = inputs.random_study(seed)
    rng, samples = random.Random(seed), {}
    rng.shuffle(libraries)
    for number, library in enumerate(libraries):
        path = write_bam(folder / f"{number}.bam", library, rng.choice([37, 500, 5000]))
        samples.setdefault(f"s{max(number, 2)}", []).append(path)
    sheet = write_sheet(folder / "samples.csv", [(name, path.name) for name in samples for path in samples[name]])
    options = {"samples": sheet, "annotation": write_gtf(folder / "genes.gtf", exons)}
    return options, {name: twin.expected(paths, exons) for name, paths in samples.items()}


def assert_same_study(found, wanted):
    assert found.keys() == wanted.keys()
    for name, tables in found.items():
        twin.assert_same(tables, wanted[name])
        for gene, (a, b, c, d, centroid) in tables.trapezoids.items():
            assert tables.counts.get(gene, 0) <= a <= b <= centroid <= c <= d
        assert sum(records for *_, records in tables.summary.values()) == sum(total[0] for total in tables.totals)


@pytest.mark.parametrize("seed", range(10 if inputs.THOROUGH else 2))
def test_random_studies(tmp_path, seed):
    options, wanted = write_study(tmp_path, seed)
    assert_same_study(loaded(**options), wanted)


@pytest.mark.parametrize(
    ("seed", "threads", "batch_size", "most_waiting"),
    [(10, 1, 1, 1 << 20), (11, 4, 700, 0), (12, 3, 3000, 2000)],
)
def test_threads_batches_and_spilled_mates_change_nothing(tmp_path, seed, threads, batch_size, most_waiting):
    options, wanted = write_study(tmp_path, seed)
    scan = ScanSettings(batch_size=batch_size, most_waiting=most_waiting)
    assert_same_study(loaded(scan, threads=threads, **options), wanted)


@pytest.mark.parametrize("limit", ["rows", "bytes"])
def test_many_pages_spill_runs_and_coverage_passes_change_nothing(tmp_path, monkeypatch, limit):
    if limit == "rows":
        monkeypatch.setattr(pages, "PAGE_ROWS", 200)
    else:
        monkeypatch.setattr(pages, "_PAGE_BYTES", 12_000)
    monkeypatch.setattr(spill, "_RUN_SIZE", 2000)
    monkeypatch.setattr(coverage, "BASES_PER_ROUND", 1000)
    monkeypatch.setattr(coverage, "_ROWS_PER_BATCH", 10)
    options, wanted = write_study(tmp_path, 20)
    assert_same_study(loaded(ScanSettings(batch_size=2000, most_waiting=3000), **options), wanted)


def test_sections_of_classes_and_split_partitions_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(interner, "SECTION_SIZE", 10_000)
    monkeypatch.setattr(pages, "PAGE_ROWS", 300)
    monkeypatch.setattr(spill, "_LARGEST_PARTITION", 1000)
    options, wanted = write_study(tmp_path, 22)
    with rnaduck.connect() as study:
        load(study.connection, LoadOptions(threads=3, **options), ScanSettings(batch_size=2000, most_waiting=3000))
        assert_same_study(twin.stored(study), wanted)
        traits = "SELECT DISTINCT * EXCLUDE (class_id, placements) FROM _rna.placement_classes"
        assert len(study.sql(traits)) < len(study.sql("FROM _rna.placement_classes"))
        other = write_gtf(tmp_path / "other.gtf", inputs.random_exons(random.Random(1)))
        for annotation in (other, options["annotation"]):
            load(study.connection, LoadOptions(annotation=annotation), ScanSettings(batch_size=20_000))
        assert_same_study(twin.stored(study), wanted)


def test_a_new_annotation_gives_what_a_fresh_load_would(tmp_path):
    options, wanted = write_study(tmp_path, 21)
    # One chromosome is missing from the first annotation, and the other has another name there.
    earlier = [exon._replace(chrom="1") for exon in inputs.random_exons(random.Random(0))]
    with rnaduck.connect() as study:
        study.load(samples=options["samples"], annotation=write_gtf(tmp_path / "earlier.gtf", earlier))
        for path in tmp_path.glob("*.bam"):
            path.unlink()
        study.load(annotation=options["annotation"])
        assert_same_study(twin.stored(study), wanted)


def test_junctions_are_annotated_if_they_join_successive_exons(tmp_path):
    records = read("known", 3191, "10M300N10M") + read("novel", 3191, "10M301N10M")
    with rnaduck.connect() as study:
        study.load(write_bam(tmp_path / "s.bam", Library(records)), annotation=write_gtf(tmp_path / "genes.gtf", EXONS))
        found = study.sql("SELECT start, stop, annotated FROM junction_counts ORDER BY ALL").fetchall()
    assert found == [(3201, 3500, True), (3201, 3501, False)]


def test_the_order_of_records_changes_nothing(tmp_path):
    rng = random.Random(30)
    exons = inputs.random_exons(rng)
    records = [
        record._replace(name=f"{number}:{record.name}")
        for number in range(4)
        for record in inputs.random_library(rng, exons, inputs.DIALECTS[2], reads=100).records
    ]
    orders = [records, records[::-1], inputs.by_position(records), rng.sample(records, len(records))]
    paths = [write_bam(tmp_path / f"s{n}.bam", Library(order, "bowtie2")) for n, order in enumerate(orders)]
    first, *others = loaded(files=paths, annotation=write_gtf(tmp_path / "genes.gtf", exons)).values()
    assert first.counts
    for tables in others:
        twin.assert_same(tables, first)


def test_records_longer_than_a_batch(tmp_path):
    path = write_bam(tmp_path / "s.bam", AWKWARD["longer_than_a_block"], block_size=20_000)
    found = loaded(ScanSettings(batch_size=1), files=[path], annotation=write_gtf(tmp_path / "genes.gtf", EXONS))
    twin.assert_same(found["s"], twin.expected([path], EXONS))


def test_worked_example_of_fuzzy_counts(tmp_path):
    starts = {"G1": 1001, "G2": 2001, "G3": 3001, "NONE": 9001}
    examples = {
        "case": "G1:0,G1:-6 G1:0,G2:-6 G1:-6,G2:-6 G1:0,NONE:0 G1:-5 G2:-12,G3:0 G2:0,G3:-2 NONE:0",
        "control": "G1:-6,G2:0 G1:0 G2:0 G2:-6 G3:0",
    }
    paths = []
    for sample, reads in examples.items():
        records = []
        for number, text in enumerate(reads.split()):
            hits = [hit.split(":") for hit in text.split(",")]
            for n, (gene, score) in enumerate(hits):
                records += read(f"r{number}", starts[gene] + n, flag=SECONDARY * n, NH=len(hits), AS=int(score))
        paths.append(write_bam(tmp_path / f"{sample}.bam", Library(records, "hisat2")))
    exons = [Exon(gene, "chr1", starts[gene], starts[gene] + 99, "+") for gene in ("G1", "G2", "G3")]
    found = loaded(files=paths, annotation=write_gtf(tmp_path / "genes.gtf", exons))
    answers = {
        "case": {"G1": (2, 3, 5, 5, 4), "G2": (0, 0, 2, 4, 1), "G3": (0, 1, 2, 2, 1.5)},
        "control": {"G1": (1, 1, 1, 2, 1), "G2": (2, 3, 3, 3, 3), "G3": (1, 1, 1, 1, 1)},
    }
    for path in paths:
        assert found[path.stem].trapezoids == twin.expected([path], exons).trapezoids == answers[path.stem]


def test_coverage_runs_from_the_five_prime_end(tmp_path):
    records = inputs.pair("a", 3191, 3196, ("10M300N10M", "5M300N5M2D8M"))
    path = write_bam(tmp_path / "s.bam", Library(records + read("b", 3691, "30M")))
    found = loaded(files=[path], annotation=write_gtf(tmp_path / "genes.gtf", EXONS))
    runs = {"minus": [(1, 10, 1), (11, 185, 0), (186, 210, 1), (211, 400, 0)]}
    assert found["s"].coverage == twin.expected([path], EXONS).coverage == runs


def test_a_gene_on_two_chromosomes_and_strands_is_counted_and_tiled(tmp_path):
    exons = [Exon("g", "chr1", 101, 200, "+"), Exon("g", "chr2", 101, 200, "+"), Exon("g", "chr2", 501, 550, "-")]
    records = read("a", 111) + read("b", 111, chrom="chr2") + read("c", 511, chrom="chr2", flag=REVERSE)
    path = write_bam(tmp_path / "s.bam", Library(records + read("antisense", 511, chrom="chr2")))
    tables = loaded(files=[path], annotation=write_gtf(tmp_path / "genes.gtf", exons), strand="forward")["s"]
    depths = [depth for start, stop, depth in tables.coverage["g"] for _ in range(start, stop + 1)]
    assert (tables.counts, len(depths), sum(depths), max(depths)) == ({"g": 3}, 250, 60, 1)
    assert twin.runs_of(depths) == tables.coverage["g"]


def test_strand_at_the_edges_of_its_rule(tmp_path):
    verdicts = {
        (80, 20): "forward",
        (79, 21): "unclear",
        (56, 44): "unclear",
        (55, 45): "none",
        (45, 55): "none",
        (44, 56): "unclear",
        (21, 79): "unclear",
        (20, 80): "reverse",
        (50, 0): "forward",
        (49, 0): "unclear",
    }
    cannot_tell = read("multi", 1011, NH=2) + read("both_ways", 5211) + read("strandless", 7011) + read("none", 9011)
    paths = []
    for forward, reverse in verdicts:
        records = [read(f"r{n}", 1011, flag=REVERSE * (n >= forward))[0] for n in range(forward + reverse)]
        paths.append(write_bam(tmp_path / f"s{forward}_{reverse}.bam", Library(records + cannot_tell)))
    with pytest.warns(rnaduck.RnaduckWarning) as caught:
        found = loaded(files=paths, annotation=write_gtf(tmp_path / "genes.gtf", EXONS))
    for path, (evidence, verdict) in zip(paths, verdicts.items(), strict=True):
        assert found[path.stem].strands == [(verdict.replace("unclear", "none"), *evidence)]
        said = [str(warning.message) for warning in caught if path.name in str(warning.message)]
        assert ["strand is unclear" in message for message in said] == [True] * (verdict == "unclear")
