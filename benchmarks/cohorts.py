"""Hundreds of samples on the human annotation: in one load, merged from parts, and on Dask workers.

The samples are a few simulated files, each read again and again under other names.
"""

import contextlib
import os
import resource
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import rnaduck
from benchmarks.harness import RNADUCK, Cost, Row, measure, require
from benchmarks.inputs import alignments, human_annotation
from benchmarks.reads import query_seconds
from rnaduck.udfs.machine import visible_cores

GENE = "SELECT gene_id FROM counts GROUP BY gene_id ORDER BY sum(count) DESC, gene_id LIMIT 1 OFFSET 1000"
TOTALS = "SELECT sample_id, sum(count), sum(hash(gene_id, count)) FROM counts GROUP BY ALL ORDER BY ALL"
# A sheet's reader would refuse a file under two names, so the sheet is made without it.
_LOAD_IN_TURN = """
import pathlib, sys
import pyarrow, rnaduck
from rnaduck.sheets import Library, Sheet

study, samples, scheduler, *files = sys.argv[1:]
names = [f"sample_{number:04}" for number in range(int(samples))]
libraries = [Library(name, pathlib.Path(files[number % len(files)])) for number, name in enumerate(names)]
with rnaduck.connect(study) as db:
    db.load(samples=Sheet(pyarrow.table({"sample_id": names}), libraries), scheduler=scheduler or None)
"""


def many_samples(work: Path, data: Path, samples: int = 200) -> Iterator[Row]:
    """Two files of 2 million records. One command loads the first quarter, and another the rest."""
    folder, files = _fresh(work / "many_samples"), alignments("cohort", work, data)
    study, quarter = folder / "study.duckdb", samples // 4
    fixed = measure([RNADUCK, "load", study, "--annotation", human_annotation(data)])
    empty = study.stat().st_size
    early, early_size = _load(study, files, quarter), study.stat().st_size
    late, late_size = _load(study, files, samples), study.stat().st_size
    yield Row(f"load {samples} samples of 2M records", fixed.seconds + early.seconds + late.seconds)
    for name, cost, count, size in (
        (f"1 to {quarter}", early, quarter, early_size - empty),
        (f"{quarter + 1} to {samples}", late, samples - quarter, late_size - early_size),
    ):
        note = f"{size / count / 1e6:.1f} MB each; peak {cost.peak_gb:.2f} GB, and the limit is 4"
        yield Row(f"each of samples {name}", cost.seconds / count, note=note)
    yield Row("the same load again, which skips all", _load(study, files, samples).seconds)
    with rnaduck.connect(study, read_only=True) as db:
        totals = db.sql(TOTALS).fetchall()
        require(len(totals) == samples and len({total[1:] for total in totals}) == 2, "the counts of the copies")
        [(gene,)] = db.sql(GENE).fetchall()
        for view in ("counts", "expression", "trapezoids", "coverage"):
            seconds = query_seconds(db, f"FROM {view} WHERE gene_id = '{gene}'")
            yield Row(f"one gene's `{view}`, {samples} samples", seconds, note="the limit is 0.1 s")
        yield Row(f"`FROM counts`, {samples} samples", query_seconds(db, "FROM counts"), note="the limit is 5 s")
    yield Row("remove one of them", measure([RNADUCK, "remove", study, totals[quarter][0]]).seconds)
    shutil.rmtree(folder)


def job_array(work: Path, data: Path, source: str = "paired") -> Iterator[Row]:
    """The costs from which docs/cohorts.md estimates a cluster's time. The samples have 25 million records."""
    folder, annotation = _fresh(work / "job_array"), human_annotation(data)
    files = alignments(source, work, data)[:3]
    parts = [folder / f"{file.stem}.duckdb" for file in files]
    jobs = [
        measure([RNADUCK, "load", part, file, "--annotation", annotation, "--threads", 1])
        for part, file in zip(parts, files, strict=True)
    ]
    job = sorted(jobs, key=lambda cost: cost.seconds)[1]
    note = f"peak {job.peak_gb:.2f} GB; the part has {parts[0].stat().st_size / 1e6:.0f} MB"
    yield Row("one job: a sample of 25M records on one thread", job.seconds, note=note)
    one, three = (measure([RNADUCK, "merge", folder / f"{count}.duckdb", *parts[:count]]) for count in (1, 3))
    yield Row("merge the first such part", one.seconds)
    yield Row("merge each further part", (three.seconds - one.seconds) / 2, note=f"peak {three.peak_gb:.2f} GB")
    shutil.rmtree(folder)


def dask_workers(work: Path, data: Path, source: str = "paired", samples: int = 8) -> Iterator[Row]:
    """Samples of 25 million records, into a study that has its annotation.

    The process that merges needs a core as well. With fewer than three, one worker would have a spare core for it and
    two would not, so each cluster is also timed on as many cores as it has workers.
    """
    folder, files = _fresh(work / "dask_workers"), alignments(source, work, data)
    measure([RNADUCK, "load", folder / "empty.duckdb", "--annotation", human_annotation(data)])
    measure(["cksum", *files])
    cases = {"one": (1, None), "two": (2, None)} | ({"pinned": (1, 1)} if visible_cores() == 2 else {})
    costs, merging, totals = {}, {}, []
    for name, (workers, cores) in cases.items():
        study = Path(shutil.copy(folder / "empty.duckdb", folder / f"{name}.duckdb"))
        with _on_cores(cores), _cluster(workers, work) as address:
            before = _children_cpu()
            costs[name] = _load(study, files, samples, address)
            merging[name] = _children_cpu() - before
        with rnaduck.connect(study, read_only=True) as db:
            totals.append(db.sql(TOTALS).fetchall())
    require(all(total == totals[0] for total in totals), "the counts from one worker and from two")
    task, seconds = f"load {samples} samples on two Dask workers", costs["two"].seconds
    yield Row(task, seconds, "one worker", costs["one"].seconds, note="the target is 1.7x")
    if "pinned" in costs:
        yield Row(task, seconds, "one worker, all on one core", costs["pinned"].seconds)
    yield Row("CPU time of the merging process", merging["two"], note=f"peak {costs['two'].peak_gb:.2f} GB")
    shutil.rmtree(folder)


def _fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _load(study: Path, files: Sequence[Path], samples: int, scheduler: str = "") -> Cost:
    return measure(
        [sys.executable, "-c", _LOAD_IN_TURN, study, samples, scheduler, *files], {"OPENBLAS_NUM_THREADS": "1"}
    )


@contextlib.contextmanager
def _cluster(workers: int, work: Path) -> Iterator[str]:
    """Its workers have loaded their kernels, as those of a long job have."""
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster:
        small = rnaduck.simulate(work / "dask_workers/small", genes=50, samples=4, fragments=1000, overwrite=True)
        inputs = ["--annotation", small.annotation, "--samples", small.samples]
        measure([RNADUCK, "load", ":memory:", *inputs, "--scheduler", cluster.scheduler_address])
        yield cluster.scheduler_address


@contextlib.contextmanager
def _on_cores(count: int | None) -> Iterator[None]:
    if count is None:
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
