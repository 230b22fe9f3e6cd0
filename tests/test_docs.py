"""The manual is true: its snippets run, its links resolve, and it leaves out no command or option."""

import contextlib
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import click
import pytest

from rnaduck.cli import commands
from rnaduck.exporting import KINDS
from rnaduck.simulator.settings import Settings
from tests.manual import files, snippets
from tests.manual.snippets import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ALL_PAGES = [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("examples/**/*.md"))]
SOURCES = [path for path in sorted(ROOT.glob("rnaduck/**/*.py")) if ">>> " in path.read_text()]
COMMANDS = {name: commands.get_command(None, name) for name in commands.list_commands(None)}


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def start_afresh(tmp_path_factory):
    """Always in one place, as a study knows its files by their paths."""
    home = tmp_path_factory.mktemp("manual")
    folder, original = home / "work", home / "original"
    folder.mkdir()
    with contextlib.chdir(folder):
        files.make_usual_files()
    shutil.copytree(folder, original)

    @contextlib.contextmanager
    def start():
        shutil.rmtree(folder)
        shutil.copytree(original, folder)
        with contextlib.chdir(folder):
            yield

    return start


@pytest.fixture
def _shallow_simulations(monkeypatch):
    """One that would be deeper than the demo's is checked as it stands, and then made tiny."""
    check = Settings.__post_init__

    def cut_down(settings):
        check(settings)
        if settings.fragments > files.DEEPEST_SIMULATION:
            vars(settings).update(fragments=1000, genes=min(settings.genes, 200))

    monkeypatch.setattr(Settings, "__post_init__", cut_down)


@pytest.mark.usefixtures("_shallow_simulations")
@pytest.mark.parametrize("page", [page for page in PAGES if any(snippets.snippets_of(page))], ids=name_of)
def test_the_snippets_of_a_page_run_in_order(start_afresh, page, tmp_path_factory):
    with start_afresh():
        code = "\n".join(snippet.code for snippet in snippets.snippets_of(page))
        files.add_parts(code)
        for folder in re.findall(r"^rnaduck demo (\w+)", code, re.MULTILINE):
            files.copy_demo(tmp_path_factory, folder)
        files.PREPARATIONS.get(name_of(page), lambda: None)()
        snippets.run(snippets.snippets_of(page))


@pytest.mark.usefixtures("_shallow_simulations")
@pytest.mark.parametrize("source", SOURCES, ids=name_of)
def test_the_examples_in_docstrings_run(start_afresh, source):
    for snippet in snippets.examples_of(source):
        with start_afresh():
            files.add_parts(snippet.code)
            snippets.run([snippet], snippets.names_of(source))


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("sql", "FROM genes;\nFROM no_such_table;", "no_such_table"),
        ("python", "db.sql('FROM no_such_table')", "no_such_table"),
        ("sh", "rnaduck sql study.duckdb 'SELECT 1' --no-such-option", "no-such-option"),
        ("sh", "cat no_such_file | head", "no_such_file"),
        ("sh", "make no_such_target", "No such target"),
        ("sh", "no_such_program", "do not start"),
    ],
)
def test_a_wrong_snippet_fails(start_afresh, language, code, message):
    with start_afresh():
        Path("page.md").write_text(f"```{language}\nnonsense  # not run: a test\n{code}\n```\n")
        [snippet] = snippets.snippets_of(Path("page.md"))
        with pytest.raises(Exception, match=r"page\.md:1") as failure:
            snippets.run([snippet])
        assert message in str(failure.value)


def prose_of(page):
    return snippets.FENCE.sub("", page.read_text())


def links_of(page):
    """Each as the file and the anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    local = [unquote(target).partition("#") for target in targets if not re.match(r"\w+:", target)]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in local]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = [
        f"{name_of(page)}: {target.name}#{anchor}"
        for page in ALL_PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_every_page_is_linked_to():
    linked = {target for page in ALL_PAGES for target, _ in links_of(page) if target != page}
    assert [name_of(page) for page in PAGES[1:] if not linked & {page, page.parent}] == []


def test_no_command_hides_in_a_block_without_a_language():
    blocks = [(page, block) for page in PAGES for block in snippets.FENCE.finditer(page.read_text())]
    assert [name_of(page) for page, block in blocks if not block[1] and block[2].startswith("rnaduck ")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_options_have_help_and_a_page(name):
    command = COMMANDS[name]
    pages = [text for page in PAGES if f"rnaduck {name}" in (text := page.read_text())]
    assert command.help
    assert pages
    words = set(re.findall(r"(?<![\w-])--?\w[\w-]*", "\n".join(pages)))
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    assert [option.name for option in options if not words & {*option.opts, *option.secondary_opts}] == []


def test_every_kind_of_export_is_documented():
    page, summary = (ROOT / "docs/export.md").read_text(), COMMANDS["export"].help
    assert [kind for kind in KINDS if f"`{kind}`" not in page or kind not in summary] == []
