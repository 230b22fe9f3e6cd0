"""`findings` beside featureCounts into DESeq2, on simulated studies that STAR aligned and whose truth is known."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

import rnaduck
from benchmarks.aligned import AlignedStudy
from benchmarks.confounded import clean_study, confounded_study
from benchmarks.harness import measure

# The rules were tuned on the seeds 1 to 5. Each of these has another shape of decay.
SEEDS = {"main": (201, 202, 203), "harsh": (201,)}

# A call is true if the gene changes, and in that direction. The planted copies are not in the truth: they are silent.
_TALLY = """
WITH genes AS (
    SELECT
        ours.verdict,
        peer.padj < 0.05 AS called,
        coalesce(truth.log2fc * peer.log2fc > 0, false) AS peer_is_right,
        coalesce(truth.log2fc * if(verdict = 'hidden', ours.corrected_log2fc, ours.log2fc) > 0, false) AS is_right,
        if(coalesce(truth.share, 0) = 0, 'silent', if(truth.role != '', 'family', 'other')) AS kind
    FROM query_table($findings) AS ours
    JOIN read_csv($peer) AS peer USING (gene_id)
    LEFT JOIN read_csv($truth) AS truth USING (gene_id)
)
SELECT 'plain ' || peer_is_right, count(*) FROM genes WHERE called GROUP BY 1
UNION ALL SELECT verdict || ' ' || is_right, count(*) FROM genes GROUP BY 1
UNION ALL SELECT 'plain ' || kind, count(*) FROM genes WHERE called AND NOT peer_is_right GROUP BY 1
UNION ALL SELECT 'holds ' || kind, count(*) FROM genes WHERE verdict = 'holds' AND NOT is_right GROUP BY 1
UNION ALL SELECT 'kept', count(*) FROM genes WHERE called AND peer_is_right AND verdict = 'holds'
"""
_HEADING = (
    "Study", "Seed", "Plain: true, false", "FDR", "`holds`: true, false", "FDR", "True calls kept",
    "`hidden`: true, false",
)  # fmt: skip


def false_discoveries(work: Path, data: Path) -> Iterator[str]:
    for design, seeds in SEEDS.items():
        yield f"\n{_row(*_HEADING)}\n{'|---' * len(_HEADING)}|"
        for name, make in (("clean", clean_study), ("confounded", confounded_study)):
            both = {seed: tally(make(work, design, seed), work) for seed in seeds}
            tallies = {seed: counted for seed, (counted, _) in both.items()}
            total = sum(tallies.values(), Counter())
            for seed, counted in (tallies | {"all": total} if len(seeds) > 1 else tallies).items():
                yield _row(f"{design}, {name}", seed, *_cells(counted))
        yield _row(f"{design}, confounded, no biotypes", "all", *_cells(sum((b for _, b in both.values()), Counter())))
        for test in ("plain", "holds"):
            silent, family, other = (total[f"{test} {kind}"] for kind in ("silent", "family", "other"))
            yield f"\nFalse calls, {test}: {silent} silent genes, {family} others in families, {other} in none."


def tally(study: AlignedStudy, work: Path) -> tuple[Counter[str], Counter[str]]:
    """With the annotation's biotypes and without, since they give the planted copies away as pseudogenes."""
    files = {sample: study.star(sample) for sample in study.samples}
    sheet = {"sample": [*files], "bam": [*map(str, files.values())], "condition": [name[:7] for name in files]}
    with tempfile.TemporaryDirectory(dir=work) as folder, warnings.catch_warnings(action="ignore"):
        database = Path(folder, "study.duckdb")
        rnaduck.run(database, annotation=study.annotation, samples=pa.table(sheet))
        inputs = {"peer": str(_plain_pipeline(study, [*files.values()])), "truth": str(study.folder / "true_genes.csv")}
        with rnaduck.connect(database) as db:
            db.sql("UPDATE _rna.genes SET biotype = NULL; CREATE TABLE blind AS FROM audit('treated', 'control')")
            told, blind = (
                Counter(dict(db.sql(_TALLY, params={**inputs, "findings": name}).fetchall()))
                for name in ("findings", "blind")
            )
        return told, blind


def _plain_pipeline(study: AlignedStudy, files: list[Path]) -> Path:
    counts, tests = study.folder / "featurecounts.txt", study.folder / "deseq2.csv"
    if not tests.exists():
        measure(["featureCounts", "-p", "--countReadPairs", "-s", 2, "-a", study.annotation, "-o", counts, *files])
        measure(["Rscript", Path(__file__).with_suffix(".R"), counts, tests])
    return tests


def _cells(counted: Counter[str]) -> Iterator[str]:
    for test in ("plain", "holds"):
        true, false = counted[f"{test} true"], counted[f"{test} false"]
        yield from (f"{true}, {false}", f"{false / (true + false):.1%}")
    yield f"{counted['kept'] / counted['plain true']:.1%}"
    yield f"{counted['hidden true']}, {counted['hidden false']}"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
