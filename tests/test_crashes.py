"""What a killed process or a full disk leaves behind."""

import re
import shutil
import signal
import tempfile

import duckdb
import pytest

import rnaduck
from rnaduck import RnaduckError
from rnaduck.files import named_folder, written_whole
from tests.crashes import Job


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    return Job("load", rnaduck.simulate(folder / "reads", genes=40, samples=6, fragments=1000), folder)


def test_a_load_goes_on_after_a_kill(job):
    assert job.stop(signal.SIGKILL, 0.05, after=".wal")
    assert job.check_remains() < 6
    job.check_rerun()


def test_a_full_disk_is_named_and_leaves_whole_samples(job):
    assert re.search(r"Cannot write .*study\.duckdb.*Make room", job.fill_disk(600_000))
    assert job.check_remains() < 6


@pytest.mark.parametrize("size", [0, 4096, 9000])
def test_a_file_cut_off_at_its_creation_is_made_again(tmp_path, size):
    path = tmp_path / "clock.duckdb"
    duckdb.connect(path).close()
    path.write_bytes(path.read_bytes()[:size])
    with rnaduck.connect(path) as study:
        study.sql("CREATE TABLE mine AS SELECT 1")


def test_another_small_file_is_left_alone(tmp_path):
    path = tmp_path / "notes on block 1.duckdb"
    path.write_text("my notes")
    with pytest.raises(RnaduckError, match="Cannot open"):
        rnaduck.connect(path)
    assert path.read_text() == "my notes"


def test_spilled_blocks_are_cleared_unless_they_may_be_in_use(tmp_path):
    path, folder = tmp_path / "study.duckdb", tmp_path / "study.duckdb.tmp"
    with rnaduck.connect(path):
        folder.mkdir()
        (folder / "duckdb_temp_storage_DEFAULT-0.tmp").write_bytes(b"spilled")
        rnaduck.connect(path).close()
        assert any(folder.iterdir())
    rnaduck.connect(path).close()
    assert list(tmp_path.iterdir()) == [path]


def test_a_named_folder_is_cleared_after_a_kill_but_not_before(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    (tmp_path / "tmp").mkdir()
    with named_folder() as in_use:
        (in_use / "hits").touch()
        shutil.copytree(in_use, f"{in_use}2")  # as a kill leaves it: whole, and without its lock
        with named_folder() as later:
            assert set(later.parent.iterdir()) == {in_use, later}
    assert not any((tmp_path / "tmp").iterdir())


def test_the_draft_of_a_killed_output_is_cleared_by_the_next(tmp_path):
    with written_whole(tmp_path / "report.html") as draft:
        draft.write_text("half")
        shutil.copytree(draft.parent, f"{draft.parent}2")
    with written_whole(tmp_path / "report.html") as draft:
        draft.write_text("whole")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "whole")]


def test_ctrl_c_in_a_query_is_no_error():
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), rnaduck.connect() as study:
            signal.setitimer(signal.ITIMER_REAL, 0.03)
            study.connection.execute("SELECT sum(hash(range)) FROM range(200000000)").fetchall()
    finally:
        signal.signal(signal.SIGALRM, handler)
