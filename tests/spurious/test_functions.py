"""`spurious_genes` and its companions as users call them, on simulated studies."""

import gzip
import subprocess
import sys

import duckdb
import pysam
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck.cli import commands
from rnaduck.exporting import export
from rnaduck.simulator import simulate
from rnaduck.spurious.examples import Trial
from rnaduck.spurious.training import train
from tests import inputs

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    options = {"genes": 200, "families": 25, "identity": (0.96, 0.995), "samples": 4, "fragments": 5000}
    simulation = simulate(tmp_path_factory.mktemp("spurious"), seed=77, **options)
    with rnaduck.connect(simulation.directory / "study.duckdb") as study:
        study.load(samples=simulation.samples, annotation=simulation.annotation)
    return simulation


@pytest.fixture(scope="module")
def study(simulation):
    with rnaduck.connect(simulation.directory / "study.duckdb", read_only=True) as study:
        study.sql(f"CREATE TEMP TABLE truth AS FROM '{simulation.true_counts}'")
        study.sql("CREATE TEMP TABLE loci AS FROM spurious_genes()")
        yield study


@pytest.mark.parametrize("evidence", ["placements", "alleles"])
def test_silent_copies_are_flagged_and_expressed_ones_are_not(study, simulation, evidence):
    query = """
        SELECT spurious, fragments_made = 0, evidence FROM spurious_genes(fasta := ?)
        JOIN (SELECT gene_id, sum(count) AS fragments_made FROM truth GROUP BY ALL) USING (gene_id)
    """
    rows = study.sql(query, params=[str(simulation.fasta) if evidence == "alleles" else None]).fetchall()
    assert {row[2] for row in rows} == {evidence}
    silent, expressed = ([flagged for flagged, is_silent, _ in rows if is_silent == kind] for kind in (True, False))
    assert len(silent) >= 5 and sum(silent) >= 0.9 * len(silent)
    assert sum(expressed) <= 0.01 * len(expressed)


def test_reassigned_counts_are_closer_to_the_truth_and_can_be_tested(study):
    query = """
        SELECT score IS NOT NULL, sum(abs(c.count - t.count)), sum(abs(r.count - t.count)), bool_and(r.count = c.count)
        FROM counts AS c JOIN truth AS t USING (sample_id, gene_id)
        JOIN reassigned_counts('loci') AS r USING (sample_id, gene_id)
        LEFT JOIN loci USING (gene_id) GROUP BY ALL ORDER BY ALL
    """
    (*_, are_unlinked_kept), (_, before, after, _) = study.sql(query).fetchall()
    assert are_unlinked_kept and after < before / 4
    tested = "WITH moved AS (FROM reassigned_counts()) FROM de('treated', 'control', source := 'moved')"
    assert len(study.sql(tested).fetchall()) == 200


def test_only_the_samples_of_the_sheet_are_pooled(study):
    query = (
        "WITH s AS (FROM samples WHERE condition = '{}') SELECT gene_id, fragments FROM spurious_genes(sheet := 's')"
    )
    parts = [dict(study.sql(query.format(level)).fetchall()) for level in ("control", "treated")]
    for gene, fragments in study.sql("SELECT gene_id, fragments FROM loci WHERE annotated").fetchall():
        assert sum(part.get(gene, 0) for part in parts) == fragments


def test_the_analysis_follows_the_study_and_its_remembered_genome(study, simulation, tmp_path):
    fasta = tmp_path / "genome.fa"
    fasta.write_bytes(simulation.fasta.read_bytes())
    query = "SELECT any_value(evidence), sum(fragments) FILTER (annotated) FROM spurious_genes()"
    with rnaduck.connect() as growing:
        growing.load(simulation.reads["control_1"], annotation=simulation.annotation)
        [(evidence, of_one)] = growing.sql(query).fetchall()
        assert evidence == "placements"
        growing.load(simulation.reads["treated_1"])
        growing.load(fasta=fasta)
        [(evidence, of_two)] = growing.sql(query).fetchall()
        assert evidence == "alleles" and of_two > 1.5 * of_one
        assert study.sql(query).fetchall()[0][1] > 1.5 * of_two
        fasta.unlink()
        growing.sql("INSERT INTO _rna.excluded_samples BY NAME SELECT max(sample_id) AS sample_id FROM samples")
        assert growing.sql(query).fetchall() == [("placements", of_one)]


def test_no_fragment_is_lost_or_doubled_by_reassigning(study):
    query = """
        WITH none AS (SELECT '' AS gene_id, false AS spurious)
        SELECT sum(count) FROM reassigned_counts({}) SEMI JOIN (FROM loci WHERE score IS NOT NULL) USING (gene_id)
    """
    [(before,)], [(after,)] = (study.sql(query.format(loci)).fetchall() for loci in ("'none'", "'loci'"))
    [(made,)] = study.sql("SELECT sum(count) FROM truth JOIN loci USING (gene_id) WHERE score IS NOT NULL").fetchall()
    assert (before, after) == pytest.approx((made, made), rel=0.03)


def test_an_attached_study_needs_no_scikit_learn(study, simulation):
    program = """if True:
        import duckdb, rnaduck, sys
        rnaduck.register(connection := duckdb.connect())
        connection.execute(f"ATTACH '{sys.argv[1]}' AS other (READ_ONLY)")
        print(connection.sql("SELECT sum(spurious::INTEGER) FROM spurious_genes(study := 'other')").fetchall())
        print("sklearn" in sys.modules)
    """
    printed = subprocess.check_output([sys.executable, "-c", program, simulation.directory / "study.duckdb"], text=True)
    assert printed.split()[-2:] == [str(study.sql("SELECT sum(spurious::INTEGER) FROM loci").fetchall()), "False"]


def test_the_filtered_gtf_and_the_tally(study, tmp_path):
    flagged = {gene for (gene,) in study.sql("SELECT gene_id FROM loci WHERE spurious AND annotated").fetchall()}
    export(study, "gtf", tmp_path / "kept.gtf.gz")
    exons = "SELECT e.* EXCLUDE (attributes), gene_name, biotype FROM exons AS e JOIN genes USING (gene_id)"
    with rnaduck.connect() as again:
        again.load(annotation=tmp_path / "kept.gtf.gz")
        assert set(again.sql(exons).fetchall()) == {row for row in study.sql(exons).fetchall() if row[0] not in flagged}
    export(study, "gtf", tmp_path / "marked.gtf", mark=True)
    lines = (tmp_path / "marked.gtf").read_text().splitlines()
    assert {line.split('"')[1] for line in lines if 'spurious "true";' in line} == flagged
    for reference in ("NULL", "'genes'"):
        tally = study.sql(f"FROM locus_tally('loci', {reference})").fetchall()
        removed = {kind: before - after for kind, before, after in tally}
        assert removed["pseudogene"] > 0 and sum(removed.values()) == len(
            study.sql("FROM loci WHERE spurious").fetchall()
        )


def test_nothing_is_flagged_without_copies(tmp_path):
    clean = simulate(tmp_path, genes=60, samples=1, fragments=3000, multimapped=0)
    with rnaduck.connect() as study:
        study.load(samples=clean.samples, annotation=clean.annotation)
        for fasta in (None, str(clean.fasta)):
            query = "SELECT DISTINCT spurious, score FROM spurious_genes(fasta := ?)"
            assert study.sql(query, params=[fasta]).fetchall() == [(False, None)]
        assert not study.sql("FROM reassigned_counts() EXCEPT FROM counts").fetchall()
        assert not study.sql("FROM sharing_graph()").fetchall()


def test_sequence_links_copies_that_the_aligner_reported_one_of(simulation, tmp_path):
    one = tmp_path / "one.bam"
    pysam.view("-F", "256", "-x", "NH", "-o", str(one), str(simulation.reads["control_1"][0]), catch_stdout=False)
    families = f"SELECT gene_id, family, role FROM '{simulation.true_families}'"
    query = f"""
        WITH members AS ({families})
        SELECT t.family = a.family, shared FROM sharing_graph(fasta := ?, unannotated := false) AS g
        LEFT JOIN members AS t ON t.gene_id = g.gene_id LEFT JOIN members AS a ON a.gene_id = assistant_id
    """
    with rnaduck.connect() as study:
        study.load(one, annotation=simulation.annotation)
        assert not study.sql(query, params=[None]).fetchall()
        edges = study.sql(query, params=[str(simulation.fasta)]).fetchall()
    assert len(edges) >= 40 and set(edges) == {(True, 0)}


@pytest.mark.parametrize(
    ("call", "content", "message"),
    [
        ("spurious_genes(fasta := '{}')", None, "Cannot find the genome"),
        ("spurious_genes(fasta := '{}')", b">chr1\nACGT\n", "not the genome that the reads were aligned to"),
        ("spurious_genes(fasta := '{}')", b">other\nACGT\n", "none of the reads' chromosomes"),
        ("spurious_genes(model := '{}')", None, "Cannot read the model"),
        ("spurious_genes(model := '{}')", gzip.compress(b"[]"), "is not a model"),
        ("spurious_genes(threshold := 2)", None, "from 0 to 1"),
        ("rescued_placements('nothing')", None, "There is no locus 'nothing'"),
        ("consistent_mismatches()", None, "has no MD tags, and no FASTA"),
    ],
)
def test_mistakes_are_named(study, tmp_path, call, content, message):
    if content:
        (tmp_path / "given").write_bytes(content)
    with pytest.raises(duckdb.Error, match=message) as raised:
        study.sql(f"FROM {call.format(tmp_path / 'given')}").fetchall()
    assert "Python" not in str(raised.value)


def test_a_study_without_stored_alignments_is_refused(simulation):
    with rnaduck.connect() as study, pytest.raises(duckdb.Error, match="--no-alignments"):
        study.load(simulation.reads["control_1"], annotation=simulation.annotation, alignments=False)
        study.sql("FROM spurious_genes()").fetchall()


def test_training_names_the_aligners(tmp_path):
    done = CliRunner().invoke(commands, ["train", "-o", str(tmp_path / "model.json"), "--aligner", "tophat"])
    assert done.exit_code == 1 and "'hisat2'" in done.output


@pytest.mark.skipif(not inputs.THOROUGH, reason="it runs an aligner")
def test_a_model_of_ones_own_genome_and_aligner(study, peer, tmp_path):
    genome = Trial.made_up(tmp_path / "genome", 120, 5, fragments=10)
    subprocess.run([peer("hisat2-build"), genome.fasta, tmp_path / "index"], check=True, capture_output=True)
    command = f"hisat2 -x {tmp_path / 'index'} -1 {{reads1}} -2 {{reads2}}"
    options = {"aligners": [command], "rounds": 1, "fragments": 15_000, "assemble": False, "classifier": "tree"}
    figures = train(tmp_path / "model.json", fasta=genome.fasta, annotation=genome.annotation, **options)
    assert min(figures["auc"].to_pylist()) > 0.85
    scores = "SELECT list(score ORDER BY gene_id) FROM spurious_genes(model := ?)"
    own, usual = (study.sql(scores, params=[model]).fetchall() for model in (str(tmp_path / "model.json"), None))
    assert own != usual
