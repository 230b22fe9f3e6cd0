"""The report, in headless Chromium."""

import contextlib

import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck import plots
from rnaduck.cli import commands
from rnaduck.reporting import figures, write_report
from tests.report.conftest import AWKWARD, TARGET
from tests.report.inputs import counts, inputs

GENE_ROWS = "#findings tbody tr"


@pytest.fixture(scope="module")
def browser(peer):
    chromium = peer("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextlib.contextmanager
def opened(browser, study, folder):
    """The study's report, drawn. It must give no error or warning, and ask for nothing."""
    path, faults, page = folder / "report.html", [], browser.new_page()
    write_report(study, path)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-drawn]")
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def page(browser, study, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(figures.LIMITS, "coverage", (12, 2_400))
        with opened(browser, study, tmp_path_factory.mktemp("page")) as shown:
            yield shown


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def open_gene(page, name):
    page.keyboard.press("Escape")
    page.fill("#search", name)
    page.locator(GENE_ROWS).first.dispatch_event("click")
    page.wait_for_function(
        "name => gene.open && gene.ariaBusy == 'false' && gene.querySelector('h2').textContent.includes(name)", arg=name
    )


def labels(page, selector):
    """What Vega tells a screen reader of each dot or line."""
    return page.locator(f"{selector} .role-mark > [aria-label]").evaluate_all("all => all.map(one => one.ariaLabel)")


def test_every_figure_is_drawn_and_its_sql_runs(page, study):
    open_gene(page, AWKWARD[2])
    assert page.locator("main figure").count() == page.locator("main figure:has(.marks)").count() == 13
    assert page.locator("figure").count() == page.locator("figure .sql").count() == 17
    assert not page.locator("#missing, #degradation .fine").count()
    for sql in texts(page, ".sql pre"):
        answers = [study.connection.execute(one).fetchall() for one in study.connection.extract_statements(sql)]
        assert any(answers), sql
    assert texts(page, "#gene .sql pre")[0] == plots.gene_counts(study, AWKWARD[2]).sql


def test_the_summary_starts_with_the_samples_and_its_cards_filter_the_table(page, study):
    page.keyboard.press("Escape")
    assert "is degraded" in page.locator("#summary .box").first.text_content()
    for verdict in ("holds", "doubtful"):
        query = "SELECT gene_name FROM findings WHERE verdict = ? ORDER BY pvalue, gene_id"
        genes = [name for (name,) in study.sql(query, params=[verdict]).fetchall()]
        assert texts(page, f".card.{verdict} b") == [str(len(genes))]
        page.click(f".card.{verdict}")
        assert texts(page, f"{GENE_ROWS} button") == genes[:10]
    page.click("#next")
    assert texts(page, f"{GENE_ROWS} button") == genes[10:20]
    page.select_option("#verdict", "")
    for direction in ("ASC", "DESC"):
        page.click("#findings th:has-text('log2 fold change')")
        ((first,),) = study.sql(f"SELECT gene_name FROM findings ORDER BY log2fc {direction} LIMIT 1").fetchall()
        assert texts(page, f"{GENE_ROWS} button")[0] == first
    page.fill("#search", "no such gene")
    assert texts(page, "#shown") == ["No gene matches"]


def test_awkward_names_stay_text(page):
    assert sorted(texts(page, "#samples tbody td:first-child")) == sorted(AWKWARD)
    assert set(AWKWARD[:4]) <= set(texts(page, "#samples svg text"))
    assert TARGET in texts(page, "#summary h3")[1] and TARGET in texts(page, "#methods p")[0]
    for name in AWKWARD[:5]:
        open_gene(page, name)
        assert texts(page, f"{GENE_ROWS} button")[0] == name
    page.locator("#gene .role-mark > path").first.hover()
    page.wait_for_selector("#gene #vg-tooltip-element.visible")
    assert set(texts(page, "#vg-tooltip-element td")) & set(AWKWARD)
    assert not page.locator("img, header i, main script, dialog script").count()


def test_a_late_gene_has_its_own_counts_and_is_told_of_the_limit(page, study):
    query = "SELECT gene_id FROM findings WHERE verdict = 'unchanged' AND pvalue IS NOT NULL ORDER BY pvalue DESC"
    gene = study.sql(query).fetchall()[0][0]
    open_gene(page, gene)
    dots = labels(page, "#gene figure:first-child")[:6]
    drawn = [float(dot.split("Normalised count: ")[1].split(";")[0].replace(",", "")) for dot in dots]
    assert drawn == pytest.approx(plots.gene_counts(study, gene).data["count"].to_pylist(), rel=1e-3)
    assert "for the 12 leading genes" in texts(page, "#gene figure")[1]


def test_counts_with_several_comparisons_one_of_them_without_a_call(browser, counts_file, tmp_path):
    with rnaduck.connect(counts_file, read_only=True) as study, opened(browser, study, tmp_path) as page:
        summary = page.inner_text("#summary")
        assert "No gene is called" in summary and "Left out of every test: s9" in summary
        assert "the study was made from counts" in page.inner_text("#missing")
        assert "DegNorm" not in page.inner_text("#methods")
        page.click(".card")
        page.wait_for_selector("#genes[aria-busy=false] figcaption:has-text('higher in b')")
        assert {int(name[1:]) for name in texts(page, f"{GENE_ROWS} button")} <= set(range(20))
        open_gene(page, "g7")
        assert len(labels(page, "#gene")) == 9


def test_200_samples_that_were_only_loaded(browser, tmp_path):
    groups = "ab" * 100
    with rnaduck.connect() as study:
        study.load(**inputs(counts(groups, genes=30), groups))
        with opened(browser, study.connection, tmp_path) as page:
            assert "rnaduck run does that" in page.inner_text("#missing")
            open_gene(page, "g7")
            assert len(labels(page, "#gene")) == 200


def test_reads_on_transcripts(data, tmp_path):
    folder = data / "reads/airway_chr1_10M"
    with rnaduck.connect() as study:
        study.load(folder / "SRR1039508.bowtie2_k50.transcriptome.bam", annotation=folder / "genes.gtf.gz")
        write_report(study, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "these were aligned to transcripts" in text and "Where the reads lie" not in text
    assert str(folder.resolve()) not in text and str(tmp_path) not in text
    assert "aligned to transcripts with Bowtie2." in text
    assert "What became of the reads" in text and "(trapezoids)" in text


def test_the_command_only_reads_and_writes_whole_or_not_at_all(tmp_path, monkeypatch):
    path, report = tmp_path / "s.duckdb", tmp_path / "r.html"
    with rnaduck.connect(path) as study:
        study.load(**inputs(counts("ab"), "ab"))
    before = path.read_bytes()

    def invoke(database, output):
        return CliRunner().invoke(commands, ["report", str(database), "-o", str(output)])

    assert invoke(path, report).exit_code == 0
    whole = report.read_bytes()
    assert whole.rstrip().endswith(b"</html>") and b"A map needs at least three samples" in whole
    rnaduck.connect(tmp_path / "empty.duckdb").close()
    for database, output, message in [
        (path, path, "would be overwritten"),
        (path, tmp_path / "no/r.html", "Cannot write"),
        (tmp_path / "none.duckdb", report, "does not exist"),
        (tmp_path / "empty.duckdb", report, "not a study"),
    ]:
        result = invoke(database, output)
        assert result.exit_code == 1 and message in result.output
    # This fails when half of the page has been written.
    monkeypatch.setattr("rnaduck.reporting.contents.methods", lambda *_, **__: {})
    assert invoke(path, report).exit_code == 1
    assert (path.read_bytes(), report.read_bytes()) == (before, whole)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["empty.duckdb", "r.html", "s.duckdb"]
