"""Work on a Dask cluster. Workers run the same code as threads do here, and only this process writes the study."""

import contextlib
import dataclasses
import functools
import io
import itertools
import logging
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import pyarrow as pa
from numba.core.dispatcher import Dispatcher

from rnaduck.definitions import digest
from rnaduck.errors import RnaduckError
from rnaduck.library import Reading
from rnaduck.parts import Contents
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.stages import Cores
from rnaduck.settling import build_part
from rnaduck.sheets import Library
from rnaduck.udfs import threads
from rnaduck.udfs.errors import InputError
from rnaduck.version import __version__

try:
    import distributed
except ImportError:
    raise RnaduckError("A scheduler needs Dask. Install it with: pip install 'rnaduck[cluster]'") from None

_POLL_SECONDS = 1
# Each thread of a worker has a task in reserve, so that it is not idle while its last result is fetched.
_TASKS_PER_THREAD = 2
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

_shared: dict[str, Any] = {}  # On a worker: what the tasks of the latest job have in common, unpacked once.


def connected(scheduler: Any) -> Any:
    """A context with a client, for a client, a cluster, an address or a scheduler's file. A given client stays open."""
    if isinstance(scheduler, distributed.Client):
        return contextlib.nullcontext(scheduler)
    if not str(scheduler).strip():
        raise RnaduckError("The scheduler's address is empty. Write it as tcp://host:8786.")
    is_file = isinstance(scheduler, str | Path) and Path(scheduler).is_file()
    where = {"scheduler_file": str(scheduler)} if is_file else {"address": scheduler}
    try:
        return distributed.Client(**where, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise RnaduckError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None


def build_parts(
    client: Any, samples: Sequence[Sequence[Library]], reading: Reading, alignments: bool, keep: list[str]
) -> Generator[Contents, None, None]:
    """In the order in which they are finished."""
    for library in itertools.chain(*samples):
        if not library.path.is_file() or library.path.parent in (Path("/dev"), Path("/dev/fd")):
            raise RnaduckError(f"{library.path} is a pipe, which workers cannot read. Load it without a scheduler.")
    fields = {field.name: getattr(reading, field.name) for field in dataclasses.fields(reading)}
    del fields["cores"], fields["on_progress"], fields["space"]
    work = functools.partial(_build_part, fields=fields, alignments=alignments, keep=keep)
    with contextlib.closing(
        _map(client, work, samples, lambda place: f"sample '{samples[place][0].sample_id}'")
    ) as done:
        for place, contents in done:
            reading.on_progress(sum(library.path.stat().st_size for library in samples[place]))
            yield contents


def _build_part(libraries: Sequence[Library], fields: dict[str, Any], alignments: bool, keep: list[str]) -> Contents:
    if unseen := [library.path for library in libraries if not library.path.is_file()]:
        raise RnaduckError(f"A worker cannot find {unseen[0]}. Workers must see the files under the same paths.")
    return build_part(libraries, Reading(cores=Cores(1), **fields), alignments, keep).contents()


def map_in_order(client: Any, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    try:
        results = dict(_map(client, function, items, lambda _: "some genes"))
    except RnaduckError as error:
        raise InputError(str(error)) from None
    return [results[place] for place in range(len(results))]


def _map(
    client: Any, function: Callable[[Any], Any], items: Iterable[Any], describe: Callable[[int], str]
) -> Generator[tuple[int, Any], None, None]:
    """Each item's place and result. Work stays only a little ahead of their use, since they wait in workers' memory."""
    job, flag = f"rnaduck-{uuid.uuid4().hex}", threads.cancelled.get()
    waiting = enumerate(items)
    running: dict[Any, int] = {}
    arrived, told = threading.Event(), False

    def submit(*call: Any, key: str) -> Any:
        with warnings.catch_warnings():
            # The scheduler is meant to hold the data: what is scattered is lost with its workers.
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*call, key=key)

    try:
        shared = submit(bytes, _pack(function), key=f"{job}-shared")
        while True:
            if flag and flag.is_set():
                raise CancelledError("The query was cancelled.")
            cores = _cores_of(client)
            if not cores and not told:
                logging.getLogger("rnaduck").info("Waiting for the cluster's workers.")
            told = not cores
            for place, item in itertools.islice(waiting, max(0, _TASKS_PER_THREAD * max(cores, 1) - len(running))):
                task = submit(_work, _release(), job, shared, _pack(item), key=f"{job}-{place}")
                task.add_done_callback(lambda _: arrived.set())
                running[task] = place
            if not running:
                return
            arrived.clear()
            if not any(future.done() for future in running):
                arrived.wait(_POLL_SECONDS)
            if future := next((future for future in running if future.done()), None):
                try:
                    packed = future.result()
                except distributed.KilledWorker:
                    raise RnaduckError(
                        f"Several workers died while they worked on {describe(running[future])}. Check their memory "
                        "and their time limit."
                    ) from None
                future.release()
                yield running.pop(future), pickle.loads(packed)
    except (distributed.client.ClosedClientError, CancelledError) as error:
        if flag and flag.is_set():
            raise
        raise RnaduckError(f"The Dask scheduler was lost, or has cancelled the work: {error}") from None
    finally:
        for future in running:
            future.release()


def _cores_of(client: Any) -> int:
    try:
        return sum(client.nthreads().values())
    except OSError as error:
        raise CancelledError(error) from None


def _release() -> str:
    return f"{__version__} ({digest()[:8]})"


def _work(release: str, job: str, function: bytes, item: bytes) -> bytes:
    if release != _release():
        raise RnaduckError(f"A worker has rnaduck {_release()}, but this is {release}. Install the same on both.")
    if (unpacked := _shared.get(job)) is None:
        unpacked = pickle.loads(function)
        _shared.clear()
        _shared[job] = unpacked
    return _pack(unpacked(pickle.loads(item)))


def _pack(value: object) -> bytes:
    file = io.BytesIO()
    _Packer(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Dispatcher):
            return value.py_func.__name__  # By name, since a copy of a kernel would be compiled anew.
        if not isinstance(value, pa.RecordBatchReader | BatchFile):
            return NotImplemented
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema, options=_COMPRESSED) as stream:
            for batch in value:
                stream.write_batch(batch)
        return _open_stream, (sink.getvalue(),)


def _open_stream(buffer: pa.Buffer) -> pa.RecordBatchReader:
    return pa.ipc.open_stream(buffer, options=pa.ipc.IpcReadOptions(use_threads=False))
