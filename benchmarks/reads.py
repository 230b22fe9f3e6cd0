"""Counting and loading alignments, beside featureCounts and samtools. Whole processes are timed, on the same cores."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import rnaduck
from benchmarks.harness import RNADUCK, Cost, Row, measure, require
from benchmarks.inputs import alignments, human_annotation

THREADS = 2
PAIRS = "-p --countReadPairs"
# The simulated libraries are reverse-stranded, which `load` finds out for itself.
STRANDED_PAIRS = f"{PAIRS} -s 2"
COMMON_FLAGS = ("-M --fraction", "-O", "-f -O", "-B -C -Q 10 --primary", "--largestOverlap --minOverlap 10", "-J")


def main_job(work: Path, data: Path) -> Iterator[Row]:
    """Four sorted, paired files of 25 million records; the median of three rounds."""
    files, annotation = alignments("paired", work, data), human_annotation(data)
    yield from _count_and_load("4 x 25M paired, sorted", files, annotation, STRANDED_PAIRS, work, rounds=3)
    size, bam_size = (work / "study.duckdb").stat().st_size / 1e9, sum(file.stat().st_size for file in files) / 1e9
    yield Row("size of that study", size, "its BAM files", bam_size, "GB")
    yield _count_row("4 x 25M paired, sorted", files, annotation, PAIRS, work)
    floor = sum(measure(["samtools", "view", "-c", "-@", THREADS, file]).seconds for file in files)
    yield Row("for scale: `samtools view -c` on those files", floor)


def other_inputs(work: Path, data: Path) -> Iterator[Row]:
    annotation, real = human_annotation(data), data / "reads/airway_8samples_chr1_11M"
    yield from _count_and_load("2 x 25M single-end", alignments("single", work, data), annotation, "-s 2", work)
    yield from _count_and_load("2 x 25M unsorted", alignments("unsorted", work, data), annotation, STRANDED_PAIRS, work)
    small = [real / "SRR1039508_subset.bam"]
    yield from _count_and_load("real 0.6 MB file, whole human GTF", small, annotation, PAIRS, work, rounds=3)
    own_annotation = real / "Homo_sapiens.GRCh37.75_subset.gtf.gz"
    yield from _count_and_load("real 0.6 MB file, 20 genes", small, own_annotation, PAIRS, work, rounds=3)


def flags(work: Path, data: Path) -> Iterator[Row]:
    files = alignments("paired", work, data)[:1]
    for more in COMMON_FLAGS:
        yield _count_row("25M paired", files, human_annotation(data), f"{STRANDED_PAIRS} {more}", work)


def formats(work: Path, data: Path) -> Iterator[Row]:
    """One file as SAM and as CRAM. The annotation is a single gene, since samtools reads none."""
    bam, annotation = alignments("paired", work, data)[0], work / "one_gene.saf"
    annotation.write_text("GeneID\tChr\tStart\tEnd\tStrand\ng\t1\t1\t1000000\t+\n")
    for name, conversion in (("SAM", "sam"), ("CRAM", "cram,no_ref=1")):
        file = work / f"reads.{name.lower()}"
        measure(["samtools", "view", "-h", "-@", THREADS, "-O", conversion, "-o", file, bam])
        ours = measure([RNADUCK, "count", "-T", THREADS, "-p", "-a", annotation, "-o", work / "ours.txt", file])
        peers = [measure(["samtools", "view", "-c", "-@", more, file]) for more in (0, THREADS)]
        counted = sum(int(line.split()[1]) for line in (work / "ours.txt.summary").read_text().splitlines()[1:])
        require(counted == int(peers[0].output), f"the records of {file}")
        file.unlink()
        yield Row(f"count, 25M records of {name}", ours.seconds, "`samtools view -c`", peers[0].seconds)
        yield Row(f"count, 25M records of {name}", ours.seconds, f"`samtools view -c -@ {THREADS}`", peers[1].seconds)


def questions(work: Path, data: Path) -> Iterator[Row]:
    """What can be asked of a loaded study without its files."""
    files, annotation, study = alignments("paired", work, data), human_annotation(data), work / "study.duckdb"
    _load(files, annotation, study)
    peer = _featurecounts(files, annotation, f"{STRANDED_PAIRS} -M -Q 3", work)
    with rnaduck.connect(study, read_only=True) as db:
        query = "FROM count_genes(multi := 'all', min_mapq := 3)"
        require(_study_counts(db, query) == _table_counts(work / "peer.txt"), "count_genes")
        yield Row("`count_genes()`, 4 x 25M", query_seconds(db, query), "featureCounts again", peer.seconds)
        db.sql("CREATE TEMP TABLE reads AS SELECT chrom, start, stop FROM alignments LIMIT 10000000")
        overlaps = "SELECT count(*) FROM overlap_join('reads', 'exons')"
        note = f"{db.sql(overlaps).fetchall()[0][0]:,} pairs"
        yield Row("`overlap_join`, 10M alignments x 1.2M exons", query_seconds(db, overlaps), note=note)

    coding = work / "no_pseudogenes.gtf.gz"
    if not coding.exists():
        measure(["sh", "-c", 'zcat "$0" | grep -v \'gene_biotype "pseudogene"\' | gzip -1 > "$1"', annotation, coding])
    ours = measure([RNADUCK, "load", study, "--annotation", coding, "--threads", THREADS])
    peer = _featurecounts(files, coding, STRANDED_PAIRS, work)
    with rnaduck.connect(study, read_only=True) as db:
        require(_study_counts(db) == _table_counts(work / "peer.txt"), "counts under a new annotation")
    yield Row("new annotation, 4 x 25M", ours.seconds, "featureCounts again", peer.seconds, note=_memory(ours))


def cohort(work: Path, data: Path) -> Iterator[Row]:
    """Twelve samples: the four files, loaded three times under other names."""
    files, study = alignments("paired", work, data), work / "study.duckdb"
    study.unlink(missing_ok=True)
    for copy in "abc":
        sheet = work / "sheet.csv"
        sheet.write_text("sample,bam\n" + "".join(f"{copy}_{file.stem},{file.absolute()}\n" for file in files))
        measure([RNADUCK, "load", study, "--samples", sheet, "--annotation", human_annotation(data)])
    for view in ("counts", "trapezoids"):
        with rnaduck.connect(study, read_only=True) as db:
            yield Row(f"`FROM {view}`, 12 samples", query_seconds(db, f"FROM {view}"))
    with rnaduck.connect(study, read_only=True) as db:
        query = "FROM coverage WHERE gene_id = 'ENSG00000111640'"
        yield Row("one gene's `coverage`, 12 samples", query_seconds(db, query))


def memory(work: Path, data: Path) -> Iterator[Row]:
    annotation = human_annotation(data)
    for name, files in (("25M", alignments("paired", work, data)[:1]), ("250M", alignments("tenfold", work, data))):
        counting = _rnaduck_count(files, annotation, STRANDED_PAIRS, work)
        loading = _load(files, annotation, work / "study.duckdb")
        with rnaduck.connect(work / "study.duckdb", read_only=True) as db:
            require(_study_counts(db) == _table_counts(work / "ours.txt"), "load and count")
        for task, cost in (("count", counting), ("load", loading)):
            yield Row(
                f"peak memory of {task}, one file of {name}", cost.peak_gb, unit="GB", note=f"{cost.seconds:.1f} s"
            )


def start_up(work: Path, data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        demos = []
        for _ in range(2):
            shutil.rmtree(work / "demo", ignore_errors=True)
            demos.append(measure([RNADUCK, "demo", work / "demo"], {"NUMBA_CACHE_DIR": cache}).seconds)
    yield Row("compiling the kernels of `demo`", demos[0] - demos[1])
    yield Row("`rnaduck demo`, compiled", demos[1])
    for name, words in (("--help", ["--help"]), ("sql DB 'SELECT 1'", ["sql", work / "demo/study.duckdb", "SELECT 1"])):
        yield Row(f"`rnaduck {name}`", statistics.median(measure([RNADUCK, *words]).seconds for _ in range(11)))


def _count_and_load(
    name: str, files: Sequence[Path], annotation: Path, options: str, work: Path, rounds: int = 1
) -> Iterator[Row]:
    _read_once(files)
    study = work / "study.duckdb"
    costs = [
        (
            _featurecounts(files, annotation, options, work),
            _rnaduck_count(files, annotation, options, work),
            _load(files, annotation, study),
        )
        for _ in range(rounds)
    ]
    expected = _table_counts(work / "peer.txt")
    require(_table_counts(work / "ours.txt") == expected, f"count on {name}")
    with rnaduck.connect(study, read_only=True) as db:
        require(_study_counts(db) == expected, f"load on {name}")
    peer, *ours = (sorted(runs, key=lambda cost: cost.seconds)[rounds // 2] for runs in zip(*costs, strict=True))
    for task, cost in zip(("count", "load"), ours, strict=True):
        yield Row(f"{task}, {name}", cost.seconds, f"featureCounts `{options}`", peer.seconds, note=_memory(cost))


def _count_row(name: str, files: Sequence[Path], annotation: Path, options: str, work: Path) -> Row:
    _read_once(files)
    peer, ours = _featurecounts(files, annotation, options, work), _rnaduck_count(files, annotation, options, work)
    # featureCounts rounds each fractional weight down to a multiple of 1/65536.
    tolerance = 2e-4 if "--fraction" in options else 0
    pairs = zip(_numbers(work / "ours.txt"), _numbers(work / "peer.txt"), strict=True)
    require(all(abs(a - b) <= tolerance * (a + 60) for a, b in pairs), f"count {options}")
    return Row(f"count, {name}", ours.seconds, f"featureCounts `{options}`", peer.seconds, note=_memory(ours))


def _featurecounts(files: Sequence[Path], annotation: Path, options: str, work: Path) -> Cost:
    return measure(
        ["featureCounts", "-T", THREADS, *options.split(), "-a", annotation, "-o", work / "peer.txt", *files]
    )


def _rnaduck_count(files: Sequence[Path], annotation: Path, options: str, work: Path) -> Cost:
    return measure(
        [RNADUCK, "count", "-T", THREADS, *options.split(), "-a", annotation, "-o", work / "ours.txt", *files]
    )


def _load(files: Sequence[Path], annotation: Path, study: Path) -> Cost:
    study.unlink(missing_ok=True)
    return measure([RNADUCK, "load", study, "--threads", THREADS, "--annotation", annotation, *files])


def _read_once(files: Sequence[Path]) -> None:
    """So that whoever goes first does not pay for the disk."""
    measure(["cksum", *files])


def _numbers(table: Path) -> list[float]:
    return [float(cell) for line in table.read_text().splitlines()[2:] for cell in line.split("\t")[6:]]


def _table_counts(table: Path) -> dict[tuple[str, str], float]:
    heading, *rows = (line.split("\t") for line in table.read_text().splitlines()[1:])
    samples = [Path(name).stem for name in heading[6:]]
    return {(sample, row[0]): float(cell) for row in rows for sample, cell in zip(samples, row[6:], strict=True)}


def _study_counts(db: rnaduck.Study, query: str = "FROM counts") -> dict[tuple[str, str], float]:
    return {(sample, gene): float(count) for sample, gene, count in db.sql(query).fetchall()}


def query_seconds(db: rnaduck.Study, query: str) -> float:
    """Into an Arrow table; the median of three."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        db.sql(query).to_arrow_table()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _memory(cost: Cost) -> str:
    return f"peak {cost.peak_gb:.2f} GB"
