"""Loading and `degnorm` on a real local cluster, against the same in one process."""

import os
import signal

import duckdb
import pytest

import rnaduck
from rnaduck import RnaduckError, loading
from rnaduck.resources import using
from rnaduck.samples import put_in_order
from tests.snapshots import snapshot

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    world = rnaduck.simulate(folder, genes=40, samples=6, fragments=1000, degradation="II")
    inputs = {"annotation": world.annotation, "samples": world.samples, "keep": "names"}
    with rnaduck.connect(folder / "local.duckdb") as study:
        study.load(**inputs)
    return inputs, folder / "local.duckdb"


def test_a_killed_worker_changes_nothing(client, world, tmp_path, monkeypatch):
    inputs, local = world
    add_sample, pids = loading._add_sample, list(client.run(os.getpid).values())

    def kill_then_add(*arguments):
        if len(pids) == 2:
            os.kill(pids.pop(), signal.SIGKILL)
        add_sample(*arguments)

    monkeypatch.setattr(loading, "_add_sample", kill_then_add)
    with rnaduck.connect(tmp_path / "study.duckdb") as study:
        study.load(**inputs, scheduler=client.scheduler.address)
        order = study.sql("FROM samples").fetchall()
    assert len(pids) == 1
    assert snapshot(tmp_path / "study.duckdb") == snapshot(local)
    with rnaduck.connect(local, read_only=True) as study:
        assert order == study.sql("FROM samples").fetchall()


def test_only_new_samples_are_put_in_order():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE samples AS SELECT unnest(['old', 'other', 'b', 'a']) AS sample_id")
        for order, expected in ((["a", "b", "due"], "ba"), (["a", "old", "b"], "ab")):
            put_in_order(connection, order)
            assert [name for (name,) in connection.sql("FROM samples").fetchall()] == ["old", "other", *expected]


@pytest.mark.parametrize("method", ["nmf", "decay"])
def test_degnorm_runs_on_the_workers(client, world, method):
    query = f"FROM degnorm(method := '{method}') ORDER BY ALL"
    with rnaduck.connect(world[1], read_only=True) as study:
        here = study.sql(query).fetchall()
        with using(scheduler=client), distributed.get_task_stream(client) as stream:
            assert study.sql(query).fetchall() == here
    assert stream.data


def test_a_workers_refusal_arrives_in_its_own_words(client, tmp_path):
    (tmp_path / "bad.bam").write_bytes(b"\x1f\x8b not a BAM file")
    os.mkfifo(tmp_path / "pipe.bam")
    with rnaduck.connect() as study:
        with pytest.raises(RnaduckError, match=r"bad\.bam"):
            study.load(tmp_path / "bad.bam", scheduler=client)
        with pytest.raises(RnaduckError, match=r"pipe\.bam is a pipe"):
            study.load(tmp_path / "pipe.bam", scheduler=client)
        with pytest.raises(RnaduckError, match="address is empty"):
            study.load(tmp_path / "bad.bam", scheduler="")
