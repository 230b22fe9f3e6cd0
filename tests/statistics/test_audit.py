"""`audit` and `findings`, on reads in which each way to mislead was planted in one gene."""

import json
import shutil
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rnaduck
from rnaduck import RnaduckError, analyses, resources, steps
from rnaduck.results import outdated_by_edit
from rnaduck.summary import summary
from tests.inputs import write_sheet

SAMPLES = {f"{group}_{n}": (group, f"day{n}") for group in ("control", "treated") for n in (1, 2, 3)}
LENGTH, READ, ROOM = 1000, 50, 2000
ODD_NAME = "a'b; <i>"
# A gene's own reads in a control, their fold change, and how often its treated transcripts break.
GENES = {
    "real": (100, 4, 0),
    "rotten": (600, 1, 2.4),
    "masked": (400, 2.5, 2.4),
    ODD_NAME: (400, 5, 0),
    "stray": (0, 1, 0),
    "twin": (2, 1, 0),
    "parent": (400, 0.25, 0),
    "copy": (0, 1, 0),
    **{f"plain{n}": (30 + 3 * n, 1, 0) for n in range(36)},
}
PLACES = {gene: ROOM * number + 1 for number, gene in enumerate([*GENES, "nowhere"])}
# Reads of the first that fit the second equally well, and those that went to the second alone.
SHARED = {(ODD_NAME, "stray"): (300, 1, 60), ("parent", "copy"): (100, 1, 40), ("twin", "nowhere"): (80, 4, 0)}
# The twin's few reads in common with a gene that moves its way are not the ones that hide its change.
SHARED["twin", "real"] = (0.5, 1, 0)


def sam_lines(treated, random):
    def starts(mean, breaks=0):
        drawn = random.integers(0, LENGTH - READ, random.poisson(mean * random.gamma(200, 1 / 200)))
        return drawn[random.random(len(drawn)) < np.exp(-breaks * (1 - drawn / (LENGTH - READ)))]

    reads = []
    for gene, (mean, change, breaks) in GENES.items():
        reads += [[PLACES[gene] + start] for start in starts(mean * change**treated, breaks * treated)]
    for (gene, other), (ties, extra, strays) in SHARED.items():
        change = (GENES[gene][1] * extra) ** treated
        reads += [[PLACES[gene] + start, PLACES[other] + start] for start in starts(ties * change)]
        reads += [[PLACES[other] + start] for start in starts(strays * change)]
    yield f"@SQ\tSN:chr1\tLN:{ROOM * len(PLACES)}\n"
    for name, places in enumerate(reads):
        for rank, place in enumerate(places):
            yield f"r{name}\t{256 * rank}\tchr1\t{place}\t60\t{READ}M\t*\t0\t0\t*\t*\tNH:i:{len(places)}\tNM:i:0\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("audit"), np.random.default_rng(7)
    with (folder / "genes.gtf").open("w") as file:
        for number, gene in enumerate(GENES):
            biotype = "processed_pseudogene" if gene == "copy" else "protein_coding"
            names = f'gene_id "g{number}"; transcript_id "t{number}"; gene_name "{gene}"; gene_biotype "{biotype}";'
            file.write(f"chr1\ttest\texon\t{PLACES[gene]}\t{PLACES[gene] + LENGTH - 1}\t.\t+\t.\t{names}\n")
    for sample, (group, _) in SAMPLES.items():
        (folder / f"{sample}.sam").write_text("".join(sam_lines(group == "treated", random)))
    rows = [(sample, f"{sample}.sam", *covariates) for sample, covariates in SAMPLES.items()]
    sheet = write_sheet(folder / "samples.csv", rows, ("sample", "bam", "condition", "day"))
    path = folder / "study.duckdb"
    return path, run(path, annotation=folder / "genes.gtf", samples=sheet, strand="forward")


@pytest.fixture
def study(made, tmp_path):
    return shutil.copy(made[0], tmp_path)


def run(path, **options):
    with warnings.catch_warnings(action="ignore", category=rnaduck.RnaduckWarning):
        return rnaduck.run(path, table="findings", **options)


def by_name(findings):
    return {gene["gene_name"] or gene["gene_id"]: gene for gene in findings.to_pylist()}


def audit(db, arguments="", **frames):
    return by_name(db.sql(f"FROM audit('treated', 'control'{arguments})", **frames).to_arrow_table())


def computed(path):
    with duckdb.connect(path) as connection:
        steps = connection.sql("SELECT parameters FROM provenance WHERE step = 'run' ORDER BY rowid").fetchall()
    return [step.split()[0] for step in json.loads(steps[-1][0])["computed"]]


def test_each_planted_gene_gets_its_verdict_and_its_cause(made):
    genes = by_name(made[1])
    assert {name: gene["verdict"] for name, gene in genes.items() if gene["verdict"] != "unchanged"} == {
        **dict.fromkeys(["real", ODD_NAME, "parent"], "holds"),
        **dict.fromkeys(["rotten", "stray", "copy"], "doubtful"),
        **dict.fromkeys(["masked", "twin"], "hidden"),
    }
    assert (genes["real"]["caveats"], genes["real"]["causes"], genes["real"]["unchecked"]) == (None, [], None)
    assert "may come from degradation in treated_1, treated_2 and treated_3" in genes["rotten"]["caveats"]
    assert genes["rotten"]["degradation_log2fc"] == pytest.approx(np.log2((1 - np.exp(-2.4)) / 2.4), abs=0.3)
    assert "treated_3" in genes["masked"]["caveats"]
    assert genes["masked"]["corrected_log2fc"] == pytest.approx(np.log2(2.5), abs=0.4)
    assert f" of {ODD_NAME}," in genes["stray"]["caveats"]
    assert " of parent," in genes["copy"]["caveats"]
    assert (genes["twin"]["causes"], genes["twin"]["shares_with"]) == (["shared reads"], None)
    assert "shares with a locus that is silent or not annotated" in genes["twin"]["caveats"]
    printed = summary(made[1])
    assert "Verdicts: 3 holding, 3 doubtful, 2 hidden" in printed
    assert f"  rotten: {genes['rotten']['caveats']}\n" in printed


def test_findings_are_what_audit_gives_also_for_an_attached_study(made):
    with rnaduck.connect() as db:
        db.sql(f"ATTACH '{made[0]}' AS \"my study\" (READ_ONLY)")
        fresh = db.sql("FROM audit('treated', 'control', study := 'my study')").to_arrow_table()
        plain = db.sql('FROM "my study".de_results').to_arrow_table()
    assert fresh.to_pylist() == made[1].select(fresh.column_names).to_pylist()
    assert by_name(made[1].select(plain.column_names)) == by_name(plain)


def test_no_result_names_a_folder(made):
    with rnaduck.connect(made[0], read_only=True) as db:
        tables = [name for name in analyses.TABLES if name != "fuzzy_results"]
        everything = str([db.sql(f"FROM {name}").fetchall() for name in tables])
    assert "control_1.sam has no MD tags" in everything
    assert made[0].parent.name not in everything


def test_another_method_and_a_covariate(made):
    with rnaduck.connect(made[0], read_only=True) as db:
        genes = audit(db, ", design := '~ day + condition', method := 'edger_lrt'")
        with pytest.raises(duckdb.Error, match=r"audit\(\) corrects with offsets.*'deseq2'"):
            audit(db, ", method := 'bayseq'")
    verdicts = {"real": "holds", "rotten": "doubtful", "stray": "doubtful", "twin": "hidden"}
    assert {name: genes[name]["verdict"] for name in verdicts} == verdicts


def test_a_caveat_blames_the_samples_that_move_the_slope(made):
    """treated_1 is as degraded as the others, but so near the mean dose that it has almost no say."""
    doses = pa.table({"sample_id": [*SAMPLES], "dose": [0.0, 0.1, 0.2, 1.05, 2.2, 2.3]})
    with rnaduck.connect(made[0], read_only=True) as db:
        query = "FROM audit(design := '~ dose', contrast := MAP {'dose': 1}, sheet := 'doses')"
        genes = by_name(db.sql(query, doses=doses).to_arrow_table())
    assert "egradation in treated_2 and treated_3 (" in genes["rotten"]["caveats"]


def test_counts_alone_are_not_checked_and_it_says_so(made, tmp_path):
    with duckdb.connect(made[0], read_only=True) as connection:
        counts = connection.sql("SELECT sample_id, gene_name AS gene_id, count FROM counts JOIN genes USING (gene_id)")
        long, sheet = (
            counts.to_arrow_table(),
            connection.sql("SELECT sample_id, condition FROM samples").to_arrow_table(),
        )
    wide = duckdb.from_arrow(long).query("cells", "PIVOT cells ON sample_id USING first(count)").to_arrow_table()
    stored = by_name(run(tmp_path / "counts.duckdb", counts=wide, samples=sheet))
    with rnaduck.connect() as db:
        outside_a_study = audit(db, counts=long, samples=sheet)
    with rnaduck.connect(tmp_path / "counts.duckdb") as db:
        fresh = audit(db)
    said = "Not checked for shared reads, degradation and silent copies: the study has counts but no reads."
    for genes in (stored, fresh, outside_a_study):
        assert {name for name, gene in genes.items() if gene["verdict"] == "holds"} == {
            "real", "rotten", ODD_NAME, "stray", "parent", "copy",
        }  # fmt: skip
        assert {(gene["caveats"], gene["stray_log2fc"], gene["unchecked"]) for gene in genes.values()} == {
            (None, None, said)
        }


@pytest.mark.parametrize(
    ("change", "unchecked", "doubted"),
    [
        ("has_alignments = false", "silent copies: control_2 was loaded with --no-al", {"rotten", "stray", "copy"}),
        ("reported_hits = 'one'", "shared reads and silent copies: the file of control_2 does not list", {"rotten"}),
        ("reference = 'transcriptome'", "degradation and silent copies: the reads were aligned to", {"stray", "copy"}),
    ],
)  # fmt: skip
def test_what_one_file_lacks_is_left_unchecked(study, change, unchecked, doubted):
    with rnaduck.connect(study) as db:
        db.sql(f"UPDATE _rna.libraries SET {change} WHERE sample_id = 'control_2'")
        genes = audit(db)
    assert genes["real"]["unchecked"].startswith(f"Not checked for {unchecked}")
    assert {name for name, gene in genes.items() if gene["verdict"] == "doubtful"} == doubted


def test_a_repeated_run_redoes_only_what_changed(made, study):
    assert run(study) == made[1]
    assert computed(study) == []
    run(study, samples=pa.table({"sample": [*SAMPLES], "weight": [*"abcdef"]}))
    assert computed(study) == []
    both = run(study, compare=["treated:control", "control:treated"])
    assert computed(study) == ["de_results", "findings"]
    assert both.slice(0, len(GENES)) == made[1]
    assert by_name(both)["rotten"]["caveats"] == by_name(made[1])["rotten"]["caveats"]
    run(study, exclude="control_1")
    assert computed(study) == ["de_results", "degradation", "spurious_loci", "findings"]


def test_edits_by_sql_are_noticed(made, study):
    with rnaduck.connect(study) as db:
        db.sql("UPDATE findings SET verdict = 'holds'; DROP TABLE de_results; UPDATE samples SET day = 'x'")
        db.sql("ALTER TABLE degradation RENAME log_offset TO loss")
        assert outdated_by_edit(db.connection) is None
    assert run(study) == made[1]
    with rnaduck.connect(study) as db:
        db.sql("UPDATE samples SET condition = if(condition = 'control', 'treated', 'control')")
        assert "samples was edited" in outdated_by_edit(db.connection)
    assert by_name(run(study))["real"]["log2fc"] == pytest.approx(-by_name(made[1])["real"]["log2fc"], abs=1e-4)
    assert computed(study) == ["de_results", "findings"]


def test_a_strand_without_a_sheet_is_not_ignored(study):
    with pytest.raises(RnaduckError, match="on another strand"):
        run(study, strand="reverse")


def test_findings_follow_the_files_that_are_read_again(made, study, tmp_path):
    genome = tmp_path / "private folder" / "genome.fa"
    genome.parent.mkdir()
    genome.write_text(">chr1\nACGT\n")
    with rnaduck.connect(study) as db:
        rnaduck.database.set_setting(db.connection, "fasta", str(genome))
    unchecked = run(study)["unchecked"][0].as_py()
    assert unchecked.startswith("Not checked for silent copies: genome.fa is not the genome")
    genome.unlink()
    assert run(study) == made[1]
    with rnaduck.connect(study) as db:
        before = steps.files_key(db.connection)
        db.sql("UPDATE _rna.libraries SET path = path || '.gone' WHERE sample_id = 'control_1'")
        assert steps.files_key(db.connection) != before


def test_a_check_that_failed_once_is_made_up_for(made, study, monkeypatch):
    with rnaduck.connect(study) as db:
        db.sql("DROP TABLE degradation; DROP TABLE findings")
    with monkeypatch.context() as patched:
        patched.setattr(analyses, "_DEGRADATION", "SELECT error('The disk is full.')")
        assert run(study)["unchecked"][0].as_py() == "Not checked for degradation: The disk is full."
    assert run(study) == made[1]


@pytest.mark.parametrize("name", ["scoring.sql", "default_model.json.gz", "decode.py", "decay.py"])
def test_any_change_of_the_package_outdates_the_steps(monkeypatch, name):
    before, read = steps._code_digest(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b" " * (path.name == name))
    assert steps._code_digest.__wrapped__() != before


def test_limits_hold_for_the_analysis_too(study, monkeypatch):
    seen, analyse = [], analyses.Analysis.analyse

    def watched(self, *arguments, **options):
        settings = self.connection.sql("SELECT current_setting('threads'), current_setting('memory_limit')")
        seen.append((*settings.fetchall()[0], resources.current().threads))
        analyse(self, *arguments, **options)

    monkeypatch.setattr(analyses.Analysis, "analyse", watched)
    run(study, threads=1, memory="2GiB")
    assert seen == [(1, "1.0 GiB", 1)]


def test_a_bad_place_for_the_report_is_refused_before_the_work(made, tmp_path):
    folder, path = made[0].parent, tmp_path / "study.duckdb"
    inputs = {"annotation": folder / "genes.gtf", "samples": [folder / "samples.csv"]}
    for report, words in {
        path: "the study itself",
        folder / "samples.csv": "is an input",
        folder / "control_1.sam": "is an input",
        tmp_path / "missing" / "report.html": "Cannot write",
    }.items():
        with pytest.raises(RnaduckError, match=words):
            run(path, report=report, **inputs)
    assert not path.exists()
