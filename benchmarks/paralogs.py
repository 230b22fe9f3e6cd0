"""How well ambiguous reads are handled, on families of paralogs whose truth is known and that real aligners aligned."""

import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pysam

import rnaduck
from benchmarks.aligned import AlignedStudy, family_study
from rnaduck.simulator import simulate

# The test was tuned on seed 1.
SEEDS = (101, 102, 103)
# With the seeds on which all twelve samples are aligned: bowtie2 takes several times as long.
ALIGNERS = {"STAR, genome": SEEDS, "bowtie2, transcripts": SEEDS[:2]}
FDR = 0.05
# Six against six hold two studies of three against three.
DESIGNS = {"3 v 3": ("[123]$", "[456]$"), "6 v 6": ("",)}
COMPARISON = "'treated', 'control', sheet := 'sheet'"
_SOURCES = {
    "unique counts": "counts",
    "counts of only best hits (`b`)": "best",
    "fractional counts": "fractions",
    "salmon": "salmon",
    "RSEM": "rsem",
    "`em`": "em",
}


def _corner_test(low: str, high: str) -> str:
    """The largest p-value of the centroids and both corners of the intervals, or 1 if their signs differ."""
    fit = """(
        WITH corner AS (
            SELECT sample_id, gene_id, if(condition = 'treated', {}, {}) AS count
            FROM trapezoids JOIN sheet USING (sample_id)
        ) FROM de({}, source := 'corner')
    )"""
    fits = [fit.format(*pair, COMPARISON) for pair in (("centroid", "centroid"), (low, high), (high, low))]
    return f"""
        WITH worst AS (
            SELECT gene_id, avg(log2fc) AS log2fc, if(min(log2fc) * max(log2fc) > 0, max(pvalue), 1) AS pvalue
            FROM ({" UNION ALL ".join(fits)}) GROUP BY gene_id HAVING count(padj) > 0
        ) SELECT *, adjusted AS padj FROM adjust_pvalues('worst')
    """


TESTS = {
    "**`ambiguity_de`**": f"FROM ambiguity_de({COMPARISON})",
    "`ambiguity_de(strays := 0)`": f"FROM ambiguity_de({COMPARISON}, strays := 0)",
    "corner test on [a, d]": _corner_test("a", "d"),
    **{f"{name} into DESeq2": f"FROM de({COMPARISON}, source := '{table}')" for name, table in _SOURCES.items()},
}


def false_discoveries(work: Path, data: Path) -> Iterator[str]:
    """Among the genes that share ten fragments or more with another, pooled over the seeds."""
    for aligner, seeds in ALIGNERS.items():
        found, changed = defaultdict(list), defaultdict(int)
        for seed in seeds:
            for design, name, rows, true_changes in _test_families(family_study(work, seed), aligner):
                found[design, name] += rows
                changed[design, name] += true_changes
        yield _heading(aligner, "Test", "True calls", "False calls", "Observed FDR", "True calls at an observed 5%")
        for (design, name), rows in found.items():
            _, adjusted, is_true = map(np.array, zip(*sorted(rows), strict=True))
            called, true_so_far = adjusted < FDR, np.cumsum(is_true)
            at_equal_rate = true_so_far[true_so_far >= (1 - FDR) * np.arange(1, len(rows) + 1)].max(initial=0)
            true, false = np.sum(called & is_true), np.sum(called & ~is_true)
            yield _row(
                design, name, f"{true} of {changed[design, name]}", false, f"{false / called.sum():.1%}", at_equal_rate
            )


def _test_families(study: AlignedStudy, aligner: str) -> Iterator[tuple[str, str, list[tuple], int]]:
    with _load(study, {sample: _alignments(study, sample, aligner)[0] for sample in study.samples}) as db:
        _add_peers(db, study, {sample: _alignments(study, sample, aligner)[1] for sample in study.samples})
        on_genome = "FROM count_genes(multi := 'fraction', overlap := 'fraction')"
        db.sql(f"""
            CREATE TABLE em AS FROM multiread_counts();
            CREATE TABLE best AS SELECT sample_id, gene_id, b AS count FROM trapezoids;
            CREATE TABLE fractions AS {on_genome if "genome" in aligner else "FROM multiread_counts('centroid')"};
            CREATE TABLE sharing AS FROM truth WHERE gene_id IN (
                SELECT gene_id FROM shared_reads WHERE other_gene_id IS NOT NULL
                GROUP BY ALL HAVING sum(fragments) >= 10
            );
        """)
        [(changed,)] = db.sql("SELECT count(*) FROM sharing WHERE log2fc != 0").fetchall()
        for design, patterns in DESIGNS.items():
            for pattern in patterns:
                db.sql(f"CREATE OR REPLACE TABLE sheet AS FROM samples WHERE regexp_matches(sample_id, '{pattern}')")
                for name, query in TESTS.items():
                    judged = f"""
                        SELECT pvalue, coalesce(padj, 1), test.log2fc * sharing.log2fc > 0
                        FROM ({query}) AS test JOIN sharing USING (gene_id) WHERE pvalue IS NOT NULL
                    """
                    yield design, name, db.sql(judged).fetchall(), changed


def accuracy(work: Path, data: Path) -> Iterator[str]:
    """The first sample of each seed. An error is the sum over genes of the distance to the true count."""
    yield _heading(
        "Alignments", "Genes in [a, d]", "With misplaced reads too", "Width / truth: median, 90th percentile",
        "Error of `em`", "salmon", "RSEM",
    )  # fmt: skip
    for aligner in (*ALIGNERS, "STAR, transcripts", "bowtie2 as RSEM runs it"):
        rows = [row for seed in SEEDS for row in _compare_with_truth(family_study(work, seed), aligner, work)]
        true, reported, a, d, a_of_all, d_of_all, *estimates = np.array(rows).T
        seen = true > 0
        inside = [((low <= reported) & (reported <= high))[seen].mean() for low, high in ((a, d), (a_of_all, d_of_all))]
        widths = np.quantile((d_of_all - a_of_all)[seen] / true[seen], [0.5, 0.9])
        errors = [np.abs(estimate - true).sum() / true.sum() for estimate in estimates]
        yield _row(
            aligner,
            *(f"{share:.2%}" for share in inside),
            "{:.2f}, {:.2f}".format(*widths),
            *(f"{error:.2%}" for error in errors),
        )


def _compare_with_truth(study: AlignedStudy, aligner: str, work: Path) -> list[tuple]:
    sample = study.samples[0]
    (bam, on_transcripts), kept = _alignments(study, sample, aligner), work / "reported.bam"
    with _load(study, {sample: bam}) as db:
        _add_peers(db, study, {sample: on_transcripts})
        origins = str(study.folder / f"{sample}.origins.parquet")
        db.sql(_REPORTED, params=[origins], placed=_placements(bam))
        names = {name for (name,) in db.sql("SELECT read_name FROM reported").fetchall()}
        with pysam.AlignmentFile(bam) as file, pysam.AlignmentFile(kept, "wb0", template=file) as subset:
            for record in filter(lambda record: record.query_name in names, file):
                subset.write(record)
        db.load(kept, strand="reverse")
        return db.sql(_ACCURACY, params=[str(study.folder / "true_counts.csv")]).fetchall()


# The fragments of which the aligner reported the true origin.
_REPORTED = """
CREATE TABLE reported AS
SELECT DISTINCT read_name, if(o.source = 'transcript', o.gene_id, NULL) AS gene_id
FROM read_parquet(?) AS o JOIN placed AS p USING (read_name)
WHERE p.contig = o.transcript_id OR (p.contig = o.chrom AND p.start <= o.stop AND p.stop >= o.start)
"""
_ACCURACY = """
SELECT t.count, coalesce(r.count, 0), own.a, own.d, whole.a, whole.d, em.count, salmon.count, rsem.count
FROM read_csv(?) AS t
JOIN trapezoids AS whole USING (sample_id, gene_id) JOIN multiread_counts() AS em USING (sample_id, gene_id)
JOIN salmon USING (sample_id, gene_id) JOIN rsem USING (sample_id, gene_id)
JOIN (SELECT gene_id, a, d FROM trapezoids WHERE sample_id = 'reported') AS own USING (gene_id)
LEFT JOIN (SELECT gene_id, count(*) AS count FROM reported GROUP BY gene_id) AS r USING (gene_id)
"""


def _alignments(study: AlignedStudy, sample: str, aligner: str) -> tuple[Path, Path]:
    """Ours, and the same on transcripts for salmon and RSEM."""
    if "bowtie2" in aligner:
        return (study.bowtie2(sample, as_rsem="RSEM" in aligner),) * 2
    return study.star(sample, on_transcripts="genome" not in aligner), study.star(sample, on_transcripts=True)


def _heading(*names: str) -> str:
    return f"\n{_row(*names)}\n{'|---' * len(names)}|"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _placements(bam: Path) -> pa.Table:
    with pysam.AlignmentFile(bam) as file:
        rows = [(r.query_name, r.reference_name, r.reference_start + 1, r.reference_end) for r in file if r.is_mapped]
    return pa.table(dict(zip(("read_name", "contig", "start", "stop"), zip(*rows, strict=True), strict=True)))


def _load(study: AlignedStudy, files: dict[str, Path]) -> rnaduck.Study:
    sheet = {"sample": [*files], "bam": [*map(str, files.values())], "condition": [name[:7] for name in files]}
    db = rnaduck.connect()
    db.load(annotation=study.annotation, samples=pa.table(sheet), strand="reverse")
    db.sql("CREATE TABLE truth AS FROM read_csv(?)", params=[str(study.folder / "true_genes.csv")])
    return db


def _add_peers(db: rnaduck.Study, study: AlignedStudy, files: dict[str, Path]) -> None:
    """The tables `salmon` and `rsem`, of gene counts."""
    for table in ("salmon", "rsem"):
        db.sql(f"CREATE TABLE {table} (sample_id VARCHAR, gene_id VARCHAR, count DOUBLE)")
    by_gene = "SELECT ?, gene_id, sum(NumReads) FROM read_csv(?) JOIN transcripts ON Name = transcript_id GROUP BY 2"
    for sample, bam in files.items():
        db.sql(f"INSERT INTO salmon {by_gene}", params=[sample, str(study.salmon(bam))])
        db.sql(
            "INSERT INTO rsem SELECT ?, gene_id, expected_count FROM read_csv(?)", params=[sample, str(study.rsem(bam))]
        )


def _twenty_genes(folder: str, seed: int) -> float:
    """Their share of the genes that are expressed."""
    pilot = simulate(Path(folder, "pilot"), seed=seed, genes=20_020, samples=1, fragments=1)
    return 20 / np.count_nonzero(pyarrow.csv.read_csv(pilot.true_genes)["share"].to_numpy())


def paper(work: Path, data: Path) -> Iterator[str]:
    """As Consiglio et al. (2016): 10 genes doubled, 10 halved and 20,000 unchanged, in two samples against two."""
    yield _heading("Seed", "Dispersion", "First false positive", "True genes in the first 20", "With same < 0.5")
    for seed in SEEDS:
        for dispersion in (0, 0.03):
            with tempfile.TemporaryDirectory(dir=work) as folder, rnaduck.connect() as db, warnings.catch_warnings():
                warnings.simplefilter("ignore", rnaduck.RnaduckWarning)
                options = {"samples": 4, "fragments": 3_000_000, "paired": False, "sort": False, "origins": False}
                made = simulate(
                    folder,
                    seed=seed,
                    genes=20_020,
                    changed=_twenty_genes(folder, seed),
                    log2_fold_change=(1, 1),
                    dispersion=dispersion,
                    **options,
                )
                db.load(annotation=made.annotation, samples=made.samples, alignments=False)
                [row] = db.sql(
                    """
                    SELECT min(rank) FILTER (t.log2fc = 0), count(*) FILTER (t.log2fc != 0 AND rank <= 20),
                        count(*) FILTER (t.log2fc != 0 AND same < 0.5) || ' of ' || count(*) FILTER (t.log2fc != 0)
                    FROM fuzzy_de('treated', 'control') JOIN read_csv(?) AS t USING (gene_id)
                    """,
                    params=[str(made.true_genes)],
                ).fetchall()
            yield _row(seed, dispersion, *row)
