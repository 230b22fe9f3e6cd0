"""The pass over one file: inflate, decode, pair, locate, and then the placements that had to wait for the end."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa

from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.bgzf import BlockReader, Blocks
from rnaduck.reads.classes import Geometry
from rnaduck.reads.decode import Framer, decode, inflate_batch
from rnaduck.reads.exon_index import Segments
from rnaduck.reads.locate import locate
from rnaduck.reads.mates import MateFinder, key_records, pair_last, unpaired
from rnaduck.reads.names import join_by_name, set_aside
from rnaduck.reads.pages import PageSpool, pack
from rnaduck.reads.rows import Ints, Rows, Scratch
from rnaduck.reads.sections import Sections
from rnaduck.reads.spill import Spill
from rnaduck.reads.stages import Batch, Cores, Turn, run_stages
from rnaduck.reads.stored import StoredPage, Stretch, stretches, unpack
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import from_numpy

# Beyond this many, threads on one file mostly wait for the stages that take turns.
THREADS_PER_FILE = 8
_STORED_BYTES = 64  # about what a placement takes in a BAM file


@dataclass(frozen=True)
class ScanSettings:
    geometry: Geometry = Geometry()  # noqa: RUF009
    join_mates: bool = True  # otherwise each record is a placement of its own
    describe_multireads: bool = True  # which counting alone does not need
    keep_records: bool = False
    batch_size: int = 1 << 20  # compressed bytes
    most_waiting: int = 32 << 20  # bytes of records that wait in memory for their mates


class Scan:
    """Sorts a file's placements into classes, and hands the mapped ones to `spool` if there is one."""

    def __init__(
        self, segments: Segments, settings: ScanSettings, cores: Cores, space: TempSpace, spool: PageSpool | None
    ) -> None:
        self._segments, self._settings, self._cores, self._spool = segments, settings, cores, spool
        self._sections, self._strays, self._named = Sections(space), Spill(space), Spill(space)
        self._named_apart = 0

    def run(self, reader: BlockReader, first_bytes: bytes) -> dict[str, BatchFile]:
        """The tables of classes. `reader` stands after the header, which ended before `first_bytes`."""
        self._read_file(reader, first_bytes)
        self._work_off(self._strays, self._pair_strays)
        self._work_off(self._named, self._join_named)
        if self._spool:
            self._spool.finish()
        self._sections.end_section()
        return self._sections.tables

    def run_stored(self, pages: Iterable[StoredPage], unmapped: pa.Table) -> dict[str, BatchFile]:
        """Classify a library's stored placements anew. They are paired and joined by name already.

        Unmapped placements are not stored, but their classes are, and no annotation changes them.
        """

        def process(stretch: Stretch, turn: Turn, scratch: Scratch) -> None:
            placements, stored = unpack(stretch, scratch), stretch.stored
            stretch.new_class_ids[stretch.first : stretch.stop] = self._classify(placements, True, turn, scratch)
            with turn("spool"):
                if self._spool and stretch.stop == len(stored.placements):
                    place = stored.placements.schema.get_field_index("class_id")
                    renamed = stored.placements.set_column(place, "class_id", from_numpy(stretch.new_class_ids))
                    self._spool.backlog.add(functools.partial(self._spool.add_page, renamed, stored.shapes))

        waiting = stretches(pages, self._settings.batch_size // _STORED_BYTES + 1)
        self._run(lambda _: next(waiting, None), process)
        self._sections.end_section(unmapped)
        return self._sections.tables

    def _read_file(self, reader: BlockReader, first_bytes: bytes) -> None:
        settings, framer, finder = self._settings, Framer(first_bytes), MateFinder()
        contig_count = len(self._segments.contig_edges) // 2

        def process(blocks: Blocks, turn: Turn, scratch: Scratch) -> None:
            inflated = inflate_batch(blocks, scratch)
            with turn("frame"):
                frames = framer.frame(inflated, scratch)
            records = decode(frames, contig_count, settings.keep_records, scratch)
            keyed = key_records(records, scratch) if settings.join_mates else unpaired(records)
            with turn("pair"):
                placements = finder.pair(keyed, scratch)
                if finder.waiting_size > settings.most_waiting:
                    self._strays.add(finder.give_up().data)
            self._settle(placements, turn, scratch)

        # The end marker is a block, so at least one batch follows the header and takes up `first_bytes`.
        self._run(lambda scratch: reader.read(settings.batch_size, scratch), process)
        framer.check_finished()
        self._strays.add(finder.give_up().data)
        self._named_apart = finder.named_apart

    def _pair_strays(self, records: Rows, turn: Turn, scratch: Scratch) -> None:
        placements, named_apart = pair_last(records, scratch)
        with turn("names"):
            self._named_apart += named_apart
        self._settle(placements, turn, scratch)

    def _join_named(self, placements: Rows, turn: Turn, scratch: Scratch) -> None:
        placements = join_by_name(placements, self._named_apart > 0, scratch)
        class_ids = self._classify(placements, self._settings.describe_multireads, turn, scratch)
        self._store(placements, class_ids, turn, scratch)

    def _settle(self, placements: Rows, turn: Turn, scratch: Scratch) -> None:
        settled, named = set_aside(placements, self._settings.describe_multireads, scratch)
        with turn("set aside"):
            self._named.add(named.data)
        self._store(settled, self._classify(settled, False, turn, scratch), turn, scratch)

    def _classify(self, placements: Rows, as_reads: bool, turn: Turn, scratch: Scratch) -> Ints:
        descriptions = locate(placements, self._segments, self._settings.geometry, scratch)
        with turn("classes"):
            return self._sections.add(descriptions, placements if as_reads else None, scratch)

    def _store(self, placements: Rows, class_ids: Ints, turn: Turn, scratch: Scratch) -> None:
        if self._spool:
            packed = pack(placements, scratch)
            with turn("spool"):
                self._spool.add(packed, class_ids, scratch)

    def _work_off(self, spill: Spill, process: Callable[[Rows, Turn, Scratch], None]) -> None:
        groups = spill.groups(self._settings.batch_size)
        self._run(lambda _: next(groups, None), lambda group, turn, own: process(group.read(own), turn, own))

    def _run(
        self, next_batch: Callable[[Scratch], Batch | None], process: Callable[[Batch, Turn, Scratch], None]
    ) -> None:
        def process_and_write(batch: Batch, turn: Turn, scratch: Scratch) -> None:
            process(batch, turn, scratch)
            self._strays.backlog.work_off()
            self._named.backlog.work_off()
            if self._spool:
                self._spool.backlog.work_off()

        run_stages(self._cores, min(self._cores.count, THREADS_PER_FILE), next_batch, process_and_write)
