"""A damaged file is refused by its name, and the study stays as it was.

For a longer search than the test's: NUMBA_BOUNDSCHECK=1 python -m tests.test_damaged_alignments SEED MUTANTS
"""

import gzip
import os
import random
import struct
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import rnaduck
from tests import inputs, twin
from tests.inputs import AWKWARD, EXONS, Library, bgzf, bgzf_block, convert, pair, read, write_bam, write_gtf

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

SMALL = Library(read("a", 1011, NH=1) + pair("b", 3011, 3101, NH=1))
STEP = 1 if inputs.THOROUGH else 3
NO_DATA = range(4, 10)  # a block's modification time, compression level and operating system


def contents(study):
    tables = study.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
    return {table: study.sql(f"FROM {table}").fetchall() for (table,) in tables}


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    with rnaduck.connect(folder / "study.duckdb") as study:
        study.load(write_bam(folder / "kept.bam", SMALL), annotation=write_gtf(folder / "genes.gtf", EXONS))
        yield study, folder


@pytest.fixture
def refusal(kept, tmp_path):
    """Tries to replace a stored sample by these bytes, and gives the message."""
    study, _ = kept

    def refusal_of(data, name="kept.bam"):
        (tmp_path / name).write_bytes(data)
        with pytest.raises(rnaduck.RnaduckError) as caught:
            study.load(tmp_path / name, replace=True, threads=1)
        assert str(tmp_path / name) in str(caught.value)
        return str(caught.value).replace(str(tmp_path), "")

    before = contents(study)
    yield refusal_of
    assert contents(study) == before


@pytest.fixture(scope="module")
def inflated(kept):
    """The header, and the records."""
    data = gzip.decompress((kept[1] / "kept.bam").read_bytes())
    header = gzip.decompress(write_bam(kept[1] / "empty.bam", Library([])).read_bytes())
    return header, data[len(header) :]


def test_a_bam_cut_at_any_byte(refusal, inflated):
    whole = b"".join(map(bgzf_block, [*inflated, b""]))
    for size in range(0, len(whole), STEP):
        message = refusal(whole[:size])
        assert size < 2 or "truncated" in message, size


def test_a_bam_with_any_byte_changed(refusal, inflated):
    blocks = [bgzf_block(data) for data in [*inflated, b""]]
    for number, block in enumerate(blocks):
        for place in range(number % STEP, len(block), STEP):
            if place not in NO_DATA or number == len(blocks) - 1:
                changed = block[:place] + bytes([block[place] ^ 0xFF]) + block[place + 1 :]
                refusal(b"".join([*blocks[:number], changed, *blocks[number + 1 :]]))


def test_bytes_that_carry_no_data_may_be_anything_but_in_the_end_marker(kept, inflated, tmp_path):
    blocks = [bytearray(bgzf_block(data)) for data in inflated]
    for block in blocks:
        block[NO_DATA.start : NO_DATA.stop] = b"\x01\x02\x03\x04\x02\x03"
    (tmp_path / "kept.bam").write_bytes(b"".join(blocks) + bgzf_block(b""))
    with rnaduck.connect() as study:
        study.load(tmp_path / "kept.bam", annotation=kept[1] / "genes.gtf")
        assert twin.stored(study) == twin.stored(kept[0])


def test_whole_blocks_that_end_inside_a_record_or_the_header(refusal, inflated):
    header, records = inflated
    for size in (3, 10, len(header) - 1, len(header) + 1, len(header) + 4, len(header) + 40, -1):
        assert "truncated" in refusal(bgzf((header + records)[:size]))


def test_bytes_after_the_end_marker(refusal, inflated):
    refusal(bgzf(b"".join(inflated)) + b"left over from a longer file")


@pytest.mark.parametrize(
    ("offset", "layout", "value", "cause"),
    [
        (0, "<i", -1, "too short"),
        (0, "<i", 31, "too short"),
        (0, "<i", 2**31 - 1, "limit"),
        (4, "<i", 3, "contig"),
        (4, "<i", -2, "contig"),
        (8, "<i", 2**31 - 5, "positions"),
        (12, "<B", 255, "length"),
        (16, "<H", 60_000, "length"),
        (20, "<i", 2**31 - 1, "length"),
        (20, "<i", -1, "length"),
        (24, "<i", 3, "contig"),
        (38, "<I", 20 << 4 | 12, "CIGAR"),
        (38, "<I", 21 << 4, "CIGAR"),
        (74, "<B", ord("?"), "tag"),
        (74, "<B", ord("Z"), "tag"),
    ],
)
def test_each_field_that_can_be_wrong(refusal, inflated, offset, layout, value, cause):
    header, records = inflated[0], bytearray(inflated[1])
    struct.pack_into(layout, records, offset, value)
    assert cause in refusal(bgzf(header + records))


def test_files_of_other_kinds(refusal):
    assert "empty" in refusal(b"")
    refusal(b"@read\nACGT\n+\nIIII\n", "reads.fastq")
    refusal(gzip.compress(b"@read\nACGT\n+\nIIII\n"), "reads.fastq.gz")
    refusal(b">chr1\nACGT\n", "genome.fa")
    refusal(random.Random(0).randbytes(3000))


def test_truncated_sam(refusal):
    text = inputs.sam_text(SMALL).encode()
    for lost in (1, 8, 15):
        refusal(text[:-lost], "kept.sam")
    zipped = gzip.compress(text)
    for size in (20, len(zipped) - 20, len(zipped) - 4):
        refusal(zipped[:size], "kept.sam.gz")
    refusal(bgzf_block(text), "kept.sam.gz")


def test_truncated_cram(refusal, kept, tmp_path):
    whole = convert(kept[1] / "kept.bam", tmp_path / "whole.cram", "wc", format_options=[b"no_ref=1"]).read_bytes()
    end_marker = 38
    for size in (10, len(whole) // 2, -end_marker - 1, -end_marker, -1):
        refusal(whole[:size], "kept.cram")


def mutate(rng, data, header_size):
    """Changes of any byte, and of the numbers at the start of a record to the values that break arithmetic."""
    starts, data = [header_size], bytearray(data)
    while (following := starts[-1] + 4 + int.from_bytes(data[starts[-1] :][:4], "little")) < len(data):
        starts.append(following)
    for _ in range(rng.choice([1, 1, 2, 4])):
        record = rng.choice(starts)
        if rng.random() < 0.4:
            data[rng.randrange(len(data))] = rng.randrange(256)
        elif rng.random() < 0.3:
            struct.pack_into("<H", data, record + 18, rng.randrange(1 << 12))
        else:
            place = record + rng.choice([0, 4, 8, 8, 12, 16, 20, 24, 28, 32, 36 + data[record + 12]])
            value = rng.choice([-(2**31), -2, -1, 0, 1, 2, 3, 2**31 - 1, 2**31 - 200, -13, rng.randrange(1 << 16)])
            data[place : place + 4] = struct.pack("<i", value)
    return bytes(data)


def try_mutants(seed, mutants):
    """Each one is refused by name, or loads and answers. Returns how many were refused."""
    names = ["spliced", "clipped", "half_mapped", "supplementary", "names_with_dot", "multi_told_apart_by_hi"]
    records = [record for name in [*names, "scores_from_edits"] for record in AWKWARD[name].records]
    rng, refused = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as folder, rnaduck.connect() as study:
        path = Path(folder, "mutant.bam")
        header_size = len(gzip.decompress(write_bam(path, Library([])).read_bytes()))
        data = gzip.decompress(write_bam(path, Library(records)).read_bytes())
        study.load(annotation=write_gtf(Path(folder, "genes.gtf"), EXONS))
        for _ in range(mutants):
            path.write_bytes(bgzf(mutate(rng, data, header_size), 1000))
            try:
                study.load(path, replace=True)
            except rnaduck.RnaduckError as error:
                assert path.name in str(error), error
                refused += 1
            else:
                rows = len(study.sql("FROM alignments").fetchall())
                assert study.sql("SELECT mapped_records FROM libraries").fetchall() == [(rows,)]
    return refused


def test_mutants_with_bounds_checks():
    mutants = 200 if inputs.THOROUGH else 25
    done = subprocess.run(
        [sys.executable, "-m", "tests.test_damaged_alignments", "0", str(mutants)],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert 0 < int(done.stdout) < mutants


if __name__ == "__main__":
    warnings.simplefilter("ignore", rnaduck.RnaduckWarning)
    print(try_mutants(*map(int, sys.argv[1:])))
