"""Stops `load`, `merge` and `run` part-way, and checks what they leave. The benchmarks do so at many more moments."""

import multiprocessing
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import duckdb

import rnaduck
from rnaduck.cli import main
from tests.snapshots import snapshot

COMMANDS = ("load", "merge", "run")
# Commands are forked from a process that has done their imports, which would take longer than they do.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["rnaduck.loading", "rnaduck.study", "tests.crashes"])


def _command(words, temporary, messages, largest_file):
    with messages.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv, tempfile.tempdir = words, str(temporary)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    main()


class Job:
    """A command on a small simulated study, with the tables that it makes if it is left alone."""

    def __init__(self, name, world, folder):
        self.name, self.folder = name, Path(folder, name)
        self.study, self.temporary = self.folder / "out/study.duckdb", self.folder / "tmp"
        self.messages = self.folder / "messages.txt"
        self.arguments = ["--annotation", world.annotation, "--samples", world.samples]
        self.clear()
        if name == "merge":
            self.arguments = [
                self.folder / f"{file.stem}.duckdb" for file in sorted(world.samples.parent.glob("*.bam"))
            ]
            for part in self.arguments:
                with rnaduck.connect(part) as study:
                    study.load(world.samples.with_name(f"{part.stem}.bam"), annotation=world.annotation)
        process = self.start()
        appeared = {suffix: self.wait_for_file(process, suffix) for suffix in ("", ".wal")}
        self.finish(process)
        self.seconds_after = {suffix: time.monotonic() - moment for suffix, moment in appeared.items()}
        self.expected, self.size = snapshot(self.study), self.study.stat().st_size

    def clear(self):
        for folder in (self.study.parent, self.temporary):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)

    def start(self, largest_file=None):
        words = ["rnaduck", self.name, *map(str, [self.study, *self.arguments])]
        process = PROCESSES.Process(target=_command, args=(words, self.temporary, self.messages, largest_file))
        process.start()
        return process

    def wait_for_file(self, process, suffix=""):
        while process.is_alive() and not Path(f"{self.study}{suffix}").exists():
            time.sleep(0.005)
        return time.monotonic()

    def finish(self, process, allowed=(0,)):
        """Whether the command was cut short."""
        process.join(300)
        messages = self.messages.read_text()
        assert process.exitcode in allowed, (process.exitcode, messages)
        assert "Traceback" not in messages, messages
        return process.exitcode != 0

    def stop(self, how, seconds, after=""):
        """Sends a signal so long after the study's file appears, or that with the suffix. False if it came too late."""
        self.clear()
        process = self.start()
        self.wait_for_file(process, after)
        process.join(seconds)
        if process.is_alive():
            os.kill(process.pid, how)
        return self.finish(process, allowed=(0, 1, -how))

    def fill_disk(self, largest_file):
        """Returns the message, or None if there was room enough."""
        self.clear()
        return self.messages.read_text() if self.finish(self.start(largest_file), allowed=(0, 1)) else None

    def check_remains(self):
        """The file opens, and each sample is whole or absent. Returns how many are there."""
        if not self.study.exists():
            return 0
        found = snapshot(self.study)
        loaded = {sample for table, sample in found if table == "main.samples"}
        due = {key: rows for key, rows in self.expected.items() if found and (key[1] in loaded or key[1] is None)}
        if ("_rna.stored_results", None) not in found:
            with duckdb.connect(self.study, read_only=True) as connection:
                there = connection.execute("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
            results = {"_rna.stored_results", "_rna.median_degradation"}
            due = {key: rows for key, rows in due.items() if (key[0],) in there and key[0] not in results}
        assert found == due, {key for key in found | due if found.get(key) != due.get(key)}
        return len(loaded)

    def check_rerun(self):
        self.finish(self.start())
        assert snapshot(self.study) == self.expected
        assert [*self.study.parent.iterdir(), *self.temporary.iterdir()] == [self.study]
