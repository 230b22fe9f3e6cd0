"""What keeps memory bounded on awkward files: temporary space, sections of classes, and the limits."""

import functools
import os
import random
import resource

import pytest

import rnaduck
from rnaduck import counting
from rnaduck.reads import interner, pages, spill
from rnaduck.reads.scan import ScanSettings
from rnaduck.reads.temp_space import TempSpace
from tests import inputs
from tests.inputs import EXONS, SECONDARY, Library, read, write_bam, write_gtf

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")


@pytest.mark.parametrize("seed", range(3))
def test_temporary_space_keeps_what_is_in_use_and_reuses_the_rest(seed):
    rng, space, kept = random.Random(seed), TempSpace(), []
    for _ in range(500):
        data = rng.randbytes(rng.randint(1, 100_000))
        extent = space.put(memoryview(data))
        kept.append((data, extent.mapped()))
        if len(kept) > 10:
            data, mapping = kept.pop(rng.randrange(len(kept)))
            assert mapping[:] == data
    assert os.fstat(space.descriptor).st_size < 3_000_000  # of 25 MB written


def test_full_temporary_space_is_named():
    space, limits = TempSpace(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(rnaduck.RnaduckError, match=r"Cannot write temporary files to .*TMPDIR"):
            space.put(memoryview(bytes(10_000)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_count_gives_the_same_files_in_sections(tmp_path, monkeypatch):
    rng = random.Random(5)
    exons = inputs.random_exons(rng)
    records = [record for record in inputs.random_library(rng, exons, inputs.DIALECTS[2]).records if record.flag & 1]
    bam, annotation = write_bam(tmp_path / "a.bam", Library(records)), write_gtf(tmp_path / "genes.gtf", exons)

    def counted(name):
        rnaduck.count([bam], annotation, tmp_path / name, paired=True, count_pairs=True, junctions=True)
        return [(tmp_path / f"{name}{end}").read_text().splitlines()[1:] for end in ("", ".summary", ".jcounts")]

    whole = counted("whole")
    assert all(len(lines) > 3 for lines in whole)
    monkeypatch.setattr(interner, "SECTION_SIZE", 100)
    monkeypatch.setattr(pages, "PAGE_ROWS", 20)
    monkeypatch.setattr(counting, "ScanSettings", functools.partial(ScanSettings, batch_size=3000))
    assert counted("sections") == whole


@pytest.mark.parametrize("placements", [40, 41])
def test_the_placements_of_one_read_have_a_limit(tmp_path, monkeypatch, placements):
    monkeypatch.setattr(spill, "MOST_OF_ONE_NAME", 40)
    records = [record for rank in range(placements) for record in read("r", 1000 + rank, flag=SECONDARY * (rank > 0))]
    bam = write_bam(tmp_path / "a.bam", Library(records))
    with rnaduck.connect() as study:
        load = functools.partial(study.load, bam, annotation=write_gtf(tmp_path / "genes.gtf", EXONS))
        if placements == 40:
            load()
            assert study.sql("SELECT count(*), count(DISTINCT read_id) FROM alignments").fetchall() == [(40, 1)]
        else:
            with pytest.raises(
                rnaduck.RnaduckError, match=r"a\.bam has 41 placements of one read, and the limit is 40"
            ):
                load()
