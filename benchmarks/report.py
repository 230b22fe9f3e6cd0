"""How long the report of a large study takes to write, and to open in Chromium."""

import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.harness import RNADUCK, Row, measure, require

GENES, SAMPLES = 60_000, 48
STUDY = f"--seed 11 --genes {GENES} --samples {SAMPLES} --fragments 500000 --degradation IV --no-origins"
VISITS = 5


def run(work: Path, _data: Path) -> Iterator[Row]:
    """The study is from reads, so that the report has every figure. The browser is running already."""
    study, report = _study(work), work / "report.html"
    writing = measure([RNADUCK, "report", study, "-o", report])
    note = f"{report.stat().st_size / 1e6:.0f} MB; peak {writing.peak_gb:.2f} GB"
    yield Row(f"`report`, {GENES:,} genes x {SAMPLES} samples", writing.seconds, note=note)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visits = [_visit(browser, report) for _ in range(VISITS)]
    for step in visits[0]:
        seconds = [visit[step] for visit in visits]
        yield Row(step, statistics.median(seconds), note=f"median of {VISITS}; slowest {max(seconds):.2f} s")


def _study(work: Path) -> Path:
    study, draft = work / "report_study.duckdb", work / "report_study.draft"
    if not study.exists():
        shutil.rmtree(draft, ignore_errors=True)
        measure([RNADUCK, "simulate", draft, *STUDY.split()])
        inputs = ["--annotation", next(draft.glob("*.gtf*")), "--samples", next(draft.glob("samples.*"))]
        measure([RNADUCK, "run", draft / study.name, *inputs, "--no-alignments"])
        (draft / study.name).rename(study)
        shutil.rmtree(draft)
    return study


def _visit(browser: Browser, report: Path) -> dict[str, float]:
    page, faults, seconds = browser.new_page(), [], {}
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))

    def wait(step: str, selector: str) -> None:
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
        seconds[step] = time.perf_counter() - start

    start = time.perf_counter()
    page.goto(report.as_uri(), wait_until="commit")
    wait("opening it, until the table of genes is filled", "#findings tbody tr")
    wait("... until the first figure is drawn", "#genes .marks")
    wait("... until all figures are drawn", "body[data-drawn]")
    start = time.perf_counter()
    page.fill("#search", f"SIMG{GENES - 1:06}")
    wait("searching for a gene", "#findings tbody tr:only-child")
    page.fill("#search", "")
    start = time.perf_counter()
    page.click("#findings tbody tr")
    wait("opening a gene, until its figures are drawn", "#gene[aria-busy=false]")
    require(not faults and page.locator("#gene figure:has(.marks)").count() == 4, f"the report fails: {faults}")
    page.close()
    return seconds
