"""What the process is allowed, and that all its parts keep to it."""

import threading

import duckdb
import pytest
import threadpoolctl

import rnaduck
from rnaduck import resources
from rnaduck.udfs import machine, threads


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    monkeypatch.setattr(machine, "visible_cores", lambda: 64)
    for name in (*machine._CORE_VARIABLES, "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("groups", "files", "variables", "allowed"),
    [
        ("", {}, {"NSLOTS": "many"}, (64, None)),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, {}, (64, None)),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "4000"}, {}, (3, 4000)),
        ("0::/job/step", {"job/memory.max": "4000", "job/step/memory.max": "9000"}, {}, (64, 4000)),
        (
            "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100", "memory/memory.limit_in_bytes": "5000"},
            {},
            (2, 5000),
        ),
        (
            "4:memory:/\n3:cpu:/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1", "memory/memory.limit_in_bytes": str(2**63)},
            {},
            (64, None),
        ),
        ("", {}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_MEM_PER_CPU": "1000"}, (4, 4000 << 20)),
        ("", {}, {"NSLOTS": "100", "SLURM_MEM_PER_NODE": "0"}, (64, None)),
    ],
)
def test_the_allowance_is_the_least_of_all_limits(tmp_path, monkeypatch, groups, files, variables, allowed):
    for name, text in ({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{n}": t for n, t in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n" * bool(text))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (machine.allowed_cores(tmp_path), machine.allowed_memory(tmp_path)) == allowed


def test_limits_reach_duckdb_the_kernels_and_blas():
    settings = "SELECT current_setting('threads'), current_setting('memory_limit')"
    with resources.using(threads=1, memory="2GiB"), rnaduck.connect() as study:
        assert study.sql(settings).fetchall() == [(1, "1.0 GiB")]
        assert len(set(threads.parallel_map(lambda _: (sum(range(10**5)), threading.get_ident()), range(20)))) == 1
        assert {library["num_threads"] for library in threadpoolctl.threadpool_info()} <= {1}
    assert resources.current().threads > 1


def test_rows_are_written_in_order_whatever_the_user_has_set():
    in_order = "SELECT current_setting('preserve_insertion_order')"
    with duckdb.connect(config={"preserve_insertion_order": False}) as connection:
        with resources.writing(connection, 2, None):
            assert connection.execute(in_order).fetchall() == [(True,)]
        assert connection.execute(in_order).fetchall() == [(False,)]


def test_less_memory_means_fewer_files_at_once():
    lanes = [resources.current(8, memory).most_lanes() for memory in ("200MB", "2GB", "16GB")]
    assert lanes == [1, 2, 8]
