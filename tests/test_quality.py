"""Regions, fragment lengths, TIN, the gene-body curve and `qc`: against the twin, and on worked examples."""

import random
import shutil
import subprocess
import sysconfig

import duckdb
import pyarrow as pa
import pytest

import rnaduck
from rnaduck.reads import coverage, pages
from tests import inputs, quality_twin, twin
from tests.inputs import AWKWARD, DUPLICATE, EXONS, SECONDARY, Exon, Library, pair, read, write_bam, write_sheet

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

LONG_EXONS = [Exon("long", "chr1", 3301, 4800, "+"), Exon("longer", "chr2", 3301, 5600, "-")]
LONG_EXONS += [Exon("longer", "chr2", 5501, 5900, "-"), Exon("nested", "chr2", 4601, 4630, "+")]


def write_isoforms(path, exons, rng):
    """Each gene has a transcript of all its exons, and one of some."""
    transcripts = {}
    for exon in exons:
        for name in [f"{exon.gene}.all", f"{exon.gene}.some"][: rng.choice([1, 2])]:
            transcripts.setdefault(name, []).append(exon)
    row = '{2}\ttest\texon\t{3}\t{4}\t.\t{5}\t.\tgene_id "{1}"; transcript_id "{0}";\n'
    path.write_text("".join(row.format(name, *exon) for name, own in transcripts.items() for exon in own))
    return transcripts


def write_study(folder, seed):
    """The options that load three samples of two libraries each, and what they should hold."""
    rng = random.Random(seed)
    exons = inputs.random_exons(rng) + LONG_EXONS
    libraries = [inputs.random_library(rng, exons, dialect, reads=400) for dialect in inputs.DIALECTS]
    rows = [(f"s{n // 2}", write_bam(folder / f"{n}.bam", library)) for n, library in enumerate(libraries)]
    transcripts = write_isoforms(folder / "genes.gtf", exons, rng)
    wanted = {
        sample: quality_twin.expected([path for name, path in rows if name == sample], exons, transcripts)
        for sample in dict(rows)
    }
    assert all(any(getattr(one, table) for one in wanted.values()) for table in ("regions", "lengths", "tins"))
    return {"samples": write_sheet(folder / "samples.csv", rows), "annotation": folder / "genes.gtf"}, wanted


def assert_holds(study, wanted):
    for sample, quality in wanted.items():
        twin.assert_same(quality_twin.stored(study, sample), quality)
    totals = "SELECT sample_id, sum(fragments) FROM {} GROUP BY ALL ORDER BY ALL"
    placed, summarised, in_qc = (
        study.sql(totals.format(view)).fetchall() for view in ("read_distribution", "assignment_summary", "qc")
    )
    assert placed == summarised == in_qc


@pytest.mark.parametrize("seed", range(10 if inputs.THOROUGH else 2))
def test_random_studies_with_or_without_alignments(tmp_path, seed):
    options, wanted = write_study(tmp_path, seed)
    with rnaduck.connect() as study:
        study.load(alignments=seed % 2 == 0, **options)
        assert_holds(study, wanted)


def test_a_new_annotation_in_many_pages_and_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 200)
    monkeypatch.setattr(coverage, "BASES_PER_ROUND", 1000)
    options, wanted = write_study(tmp_path, 20)
    earlier = inputs.write_gtf(tmp_path / "earlier.gtf", inputs.random_exons(random.Random(0)))
    with rnaduck.connect() as study:
        study.load(samples=options["samples"], annotation=earlier)
        study.load(annotation=options["annotation"])
        assert_holds(study, wanted)


def test_awkward_alignments(tmp_path):
    transcripts = write_isoforms(tmp_path / "genes.gtf", EXONS, random.Random(1))
    paths = {name: write_bam(tmp_path / f"{name}.bam", library) for name, library in AWKWARD.items()}
    with rnaduck.connect() as study:
        study.load(list(paths.values()), annotation=tmp_path / "genes.gtf")
        for name, path in paths.items():
            twin.assert_same(quality_twin.stored(study, name), quality_twin.expected([path], EXONS, transcripts))


def test_a_gene_in_an_intron_is_floored(tmp_path):
    records = read("exon", 1011) + read("intron", 1401) + read("nested", 1311) + read("before", 501)
    with rnaduck.connect() as study:
        study.load(write_bam(tmp_path / "s.bam", Library(records)), annotation=inputs.write_gtf(tmp_path / "g", EXONS))
        found = study.sql("SELECT * EXCLUDE sample_id FROM region_counts WHERE exon ORDER BY gene_id").fetchall()
    assert found == [("in_intron", 1, 0, 0, 0, 0, True), ("plus", 1, 2, 1, 1, 3, False)]


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """A study of 40 fragments in two files, with an rRNA gene in two copies. `scaffold` is the mitochondrion."""
    folder = tmp_path_factory.mktemp("worked")
    genes = [("mrna", "chr1", 1001, 3000), ("mrna", "chr1", 4001, 4500), ("nd1", "MT", 1, 90)]
    genes += [("rrna1", "chr2", 101, 190), ("rrna2", "chr2", 1101, 1190)]
    row = '{1}\tt\texon\t{2}\t{3}\t.\t+\t.\tgene_id "{0}"; transcript_id "{0}"; gene_biotype "{4}";\n'
    (folder / "g.gtf").write_text("".join(row.format(*g, "rRNA" if "rrna" in g[0] else "coding") for g in genes))
    (folder / "aliases.csv").write_text("MT,scaffold\n")
    reads = [pair(f"m{n}", 1001 + 25 * n, 1101 + 26 * n, flag=DUPLICATE * (n < 4)) for n in range(13)]
    reads += [read(f"end{n}", 4401, "100M") for n in range(7)]
    reads += [read(f"i{n}", 3501) for n in range(5)] + [read(f"x{n}", 9001) for n in range(3)]
    reads += [read(f"mt{n}", 11, chrom="scaffold") for n in range(2)] + [inputs.unplaced(f"u{n}") for n in range(4)]
    reads += [
        read(f"r{n}", 111, chrom="chr2", NH=2) + read(f"r{n}", 1111, chrom="chr2", flag=SECONDARY, NH=2)
        for n in range(6)
    ]
    lanes = [Library([record for one in reads[lane::2] for record in one]) for lane in (0, 1)]
    sheet = write_sheet(folder / "s.csv", [("s", write_bam(folder / f"{n}.bam", one)) for n, one in enumerate(lanes)])
    with rnaduck.connect(folder / "study.duckdb") as study:
        study.load(samples=sheet, annotation=folder / "g.gtf", aliases=folder / "aliases.csv", strand="forward")
        study.sql("INSERT INTO _rna.median_degradation VALUES ('s', 0.25)")
    return folder / "study.duckdb"


def test_qc_of_a_worked_example(worked):
    with rnaduck.connect(worked, read_only=True) as study:
        [found] = study.sql("FROM qc").to_arrow_table().to_pylist()
        depths = quality_twin.stored(study, "s").curve
        [(tin,)] = study.sql("SELECT tin FROM tin() WHERE tin > 0").fetchall()
        biotypes = study.sql("SELECT biotype, fragments, share FROM biotype_counts ORDER BY ALL").fetchall()
    shares = {"assigned": 22, "intronic": 5, "intergenic": 3, "rrna": 6, "mitochondrial": 2}
    shares |= {"multi_mapped": 6, "unmapped": 4}
    assert found == pytest.approx(
        {f"{name}_share": fragments / 40 for name, fragments in shares.items()}
        | {"sample_id": "s", "fragments": 40, "genes_detected": 2, "duplicate_share": 4 / 36, "strand": "forward"}
        | {"insert_size": 126, "three_prime_bias": sum(depths[80:]) / sum(depths[:20])}
        | {"median_tin": tin, "median_di": 0.25}
    )
    assert biotypes == [("coding", 22, 1), ("rRNA", 0, 0)]


def test_the_macros_work_in_the_stock_shell(worked, peer):
    shell = shutil.which("duckdb", path=sysconfig.get_path("scripts")) or peer("duckdb")
    query = f"""ATTACH '{worked}' AS "it's" (READ_ONLY);
        WITH tests AS (SELECT tin AS pvalue, tin = 0 AS changed FROM "it's".tin(study := 'it''s'))
        SELECT count(*), "it's".auc(list(pvalue), list(changed)), (SELECT count(*) FROM "it's".roc('tests')) FROM tests
    """
    done = subprocess.run([shell, "-csv", "-noheader", ":memory:", query], capture_output=True, text=True)
    assert done.stdout.strip() == "4,1.0,2", done.stderr


def test_normalized_takes_the_studys_own_tins_and_coverage(tmp_path):
    rnaduck.simulate(tmp_path, genes=80, samples=2, fragments=5000)
    with rnaduck.connect(tmp_path / "s.duckdb") as study:
        study.load(samples=tmp_path / "samples.csv", annotation=tmp_path / "genes.gtf")
        named = study.sql("WITH own AS (FROM tin()) FROM normalized('tin', tin := 'own')").fetchall()
        assert named == study.sql("FROM normalized('tin')").fetchall()
        assert named != study.sql("FROM normalized('upper_quartile')").fetchall()
        most = "WITH most AS (FROM counts WHERE hash(gene_id) % 5 > 0)"
        adjusted = study.sql(f"{most} SELECT sample_id, gene_id, adjusted_count FROM degnorm(source := 'most')")
        assert study.sql(f"{most} FROM normalized('degnorm', source := 'most')").fetchall() == adjusted.fetchall()
        logs = study.sql("SELECT value FROM normalized('degnorm', log_cpm := true)").fetchall()
        fitted = study.sql("SELECT adjusted_count IS NOT NULL FROM degnorm()").fetchall()
        assert [(value is not None and 0 < value < 20,) for (value,) in logs] == fitted
    with rnaduck.connect() as other:
        other.sql(f"""ATTACH '{tmp_path / "s.duckdb"}' AS "it's" """)
        assert named == other.sql("FROM normalized('tin', study := 'it''s')").fetchall()


def test_exons_without_a_transcript_stand_for_one(tmp_path):
    (tmp_path / "g.saf").write_text("GeneID\tChr\tStart\tEnd\tStrand\ng\tchr1\t1\t240\t+\nsilent\tchr2\t1\t9\t+\n")
    records = [record for n in range(12) for record in read(f"r{n}", 1 + 20 * n, "10M")]
    with rnaduck.connect() as study:
        study.load(write_bam(tmp_path / "s.bam", Library(records)), annotation=tmp_path / "g.saf")
        found = study.sql("SELECT gene_id, tin FROM tin() ORDER BY ALL").fetchall()
    assert found == [("g", pytest.approx(100 * 60 / 121)), ("silent", 0)]


def test_imported_counts_have_a_qc_of_nulls():
    with rnaduck.connect() as study:
        study.load(counts=pa.table({"gene_id": ["a", "b", "c"], "s": [3, 0, 9]}))
        [found] = study.sql("FROM qc").to_arrow_table().to_pylist()
        assert {name: value for name, value in found.items() if value is not None} == {
            "sample_id": "s",
            "genes_detected": 2,
        }
        assert study.sql("FROM biotype_counts").fetchall() == [("s", None, 12, 1)]
        for relation in ("region_counts", "read_distribution", "gene_body_coverage", "fragment_lengths", "tin()"):
            with pytest.raises(duckdb.Error, match="only imported counts"):
                study.sql(f"FROM {relation}").fetchall()


def test_a_transcriptome_has_the_qc_that_needs_no_genome(data):
    folder = data / "reads/airway_chr1_10M"
    with rnaduck.connect() as study:
        study.load(folder / "SRR1039508.bowtie2_k50.transcriptome.bam", annotation=next(folder.glob("*.gtf.gz")))
        [found] = study.sql("FROM qc").to_arrow_table().to_pylist()
        [(counted,)] = study.sql("SELECT sum(count) FROM counts").fetchall()
        for relation in ("region_counts", "read_distribution", "gene_body_coverage", "tin()"):
            with pytest.raises(duckdb.Error, match="aligned to transcripts"):
                study.sql(f"FROM {relation}").fetchall()
    assert found["assigned_share"] * found["fragments"] == pytest.approx(counted)
    assert [found[name] for name in ("intronic_share", "three_prime_bias", "median_tin")] == [None] * 3
