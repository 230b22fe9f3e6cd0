import gzip
import os
import random
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rnaduck import RnaduckError, RnaduckWarning, sheets
from rnaduck.sheets import Library, read_sheets

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "sample,bam,condition,rin\n007,a.bam,control,7.5\nNA,b.bam,treated,8\n1E5,c.bam,treated,\n"
SAMPLES = {"sample_id": ["007", "NA", "1E5"], "condition": ["control", "treated", "treated"], "rin": [7.5, 8, None]}


@pytest.fixture
def save(tmp_path):
    for name in "abcd":
        (tmp_path / f"{name}.bam").touch()

    def save(content, name="samples.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_clean(sheet, folder):
    assert sheet.samples.to_pydict() == SAMPLES
    files = zip(SAMPLES["sample_id"], "abc", strict=True)
    assert sheet.libraries == [Library(sample, folder / f"{name}.bam", "auto") for sample, name in files]


HABITS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("7.5", "7,5"),
    "quoted decimal comma": CLEAN.replace("7.5", '"7,5"'),
    "aligned with spaces": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "short row": CLEAN.replace(",\n", "\n"),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n , ,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Liver study, 2024\nSample,,,\n\n" + CLEAN,
    "comments": "# made by a, b, c, d\n" + CLEAN + "#the end\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "letter case": CLEAN.replace("sample,bam,condition,rin", "Sample ID,BAM,Condition,RIN"),
    "aliases": CLEAN.replace("sample,bam", "library,file"),
    "spaces": CLEAN.replace(",", " , ").replace("control", '"control"'),
    "header repeated": CLEAN.replace("NA,", "sample,bam,condition,rin\nNA,"),
    "row names of R": CLEAN.replace("sample,", "").replace(",", "\t"),
    "row numbers of R": "".join(f"{row},{line}\n" for row, line in enumerate(CLEAN.splitlines()))[2:],
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("habit", HABITS)
def test_ways_of_saving_give_the_clean_result(save, tmp_path, habit):
    assert_clean(read_sheets([save(HABITS[habit])]), tmp_path)


def test_workbook_with_notes_and_a_title(save, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("samples")
    rows = [["Liver study"], [], ["Sample", "bam", "condition", "rin"], ["007", "a.bam", "control", 7.5]]
    for row in [*rows, ["NA", "b.bam", "treated", 8], [], ["1E5", "c.bam", "treated"]]:
        sheet.append([None, *row])
    book.save(tmp_path / "samples.xlsx")
    assert_clean(read_sheets([tmp_path / "samples.xlsx"]), tmp_path)
    sheet.append([None, None, "d.bam"])
    book.save(tmp_path / "samples.xlsx")
    with pytest.raises(RnaduckError, match="row 8: the sample has no name"):
        read_sheets([tmp_path / "samples.xlsx"])


@pytest.mark.parametrize(
    "frame",
    [pa.table, pl.DataFrame, pl.LazyFrame, pd.DataFrame, lambda columns: pd.DataFrame(columns).set_index("sample_id")],
)
def test_frames(save, tmp_path, monkeypatch, frame):
    monkeypatch.chdir(tmp_path)
    assert_clean(read_sheets([frame({**SAMPLES, "bam": ["a.bam", "b.bam", "c.bam"]})]), tmp_path)


def test_a_frame_keeps_its_categories_and_booleans():
    frame = pl.DataFrame({"sample": [1, 2], "batch": ["1", "2"], "ok": [True, False]}).cast({"batch": pl.Categorical})
    assert read_sheets([frame]).samples.to_pydict() == {
        "sample_id": ["1", "2"],
        "batch": ["1", "2"],
        "ok": [True, False],
    }


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "NA"], [1, -2, None]),
        (["0.5", "1e-05", "3"], [0.5, 1e-5, 3.0]),
        (["007", "8", "9"], ["007", "8", "9"]),
        (["1E5", "2E3", "1"], ["1E5", "2E3", "1"]),
        (["1.1", "1.10", "2"], ["1.1", "1.10", "2"]),
        (["12345678901234567890", "1", "2"], ["12345678901234567890", "1", "2"]),
        (["NA", "EU", "none"], ["NA", "EU", "none"]),
        (["12,000", "1,300,000", "#DIV/0!"], [12000, 1300000, None]),
        (["1.200,5", "7", "-"], [1200.5, 7.0, None]),
        (['"two\nlines"', "a", "b"], ["two\nlines", "a", "b"]),
        (["x'); DROP--", "=1+1", "é"], ["x'); DROP--", "=1+1", "é"]),
    ],
)
def test_types(save, cells, values):
    text = "sample\tx\n" + "".join(f"s{row}\t{cell}\n" for row, cell in enumerate(cells))
    assert repr(read_sheets([save(text)]).samples["x"].to_pylist()) == repr(values)


@pytest.mark.parametrize(
    ("cells", "words"),
    [(("1,234", "5"), "kept as text"), (("WT", "wt"), "two groups"), (("0", "none", "5"), "'none' is not a number")],
)
def test_doubtful_values_are_announced(save, cells, words):
    with pytest.warns(RnaduckWarning, match=words):
        sheet = read_sheets([save("sample\tx\n" + "".join(f"s{row}\t{cell}\n" for row, cell in enumerate(cells)))])
    assert sheet.samples["x"].to_pylist() == list(cells)


def test_technical_replicates_and_repeated_files(save, tmp_path):
    (tmp_path / "link.bam").symlink_to("a.bam")
    sheet = read_sheets([save("sample,bam,lane,dose\ns,a.bam,1,1\ns,b.bam,2,1.0\ns,link.bam,1,\n")])
    assert [library.path.name for library in sheet.libraries] == ["a.bam", "b.bam"]
    assert sheet.samples.to_pylist() == [{"sample_id": "s", "lane": "1;2", "dose": 1.0}]


def test_nf_core_sheet_with_a_relative_output_folder(save):
    bams = [save("", f"results/star_salmon/{name}.markdup.sorted.bam") for name in ("WT", "KO")]
    rows = [("WT", 1, "reverse"), ("WT", 2, "reverse"), ("KO", 1, "unstranded")]
    text = "sample,fastq_1,fastq_2,strandedness,seq_platform,seq_center,genome_bam,percent_mapped,transcriptome_bam\n"
    for name, lane, strand in rows:
        text += (
            f"{name},s3://x/{name}{lane}.fq.gz,,{strand},,,results/star_salmon/{name}.markdup.sorted.bam,90.5,t.bam\n"
        )
    sheet = read_sheets([save(text, "results/samplesheets/samplesheet_with_bams.csv")])
    assert sheet.libraries == [Library("WT", bams[0], "reverse"), Library("KO", bams[1], "none")]
    assert sheet.samples["percent_mapped"].to_pylist() == [90.5, 90.5]


def test_sheets_and_files_are_joined_by_name(save, tmp_path):
    first = save("sample,bam\nx,a.bam\ny,b.bam\n")
    second = save("sample,Age,strandedness\nc,3,forward\ny,2,reverse\nx,1,\n", "more.csv")
    sheet = read_sheets([first, second], [tmp_path / name for name in ("a.bam", "c.bam", "d.bam")])
    assert sheet.samples.to_pydict() == {"sample_id": ["x", "y", "c", "d"], "age": [1, 2, 3, None]}
    assert [library.strand for library in sheet.libraries] == ["auto", "reverse", "forward", "auto"]


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("c1.bam", "c1"),
        ("c1.markdup.sorted.bam", "c1"),
        ("c1.Aligned.sortedByCoord.out.bam", "c1"),
        ("c1Aligned.out.sam.gz", "c1"),
        ("c1/accepted_hits.bam", "c1"),
        ("c1/quant.genes.sf", "c1"),
        ("dose0.5.cram", "dose0.5"),
        ("unsorted.bam", "unsorted"),
    ],
)
def test_a_file_names_its_sample(save, name, sample):
    assert read_sheets([], [save("", name)]).samples["sample_id"].to_pylist() == [sample]


def test_two_files_of_one_name_are_not_added_up(save):
    with pytest.raises(RnaduckError, match="would both be sample 'c1'"):
        read_sheets([], [save("", "c1.bam"), save("", "c1.sorted.bam")])


def test_pipes_are_not_opened(tmp_path):
    os.mkfifo(tmp_path / "live.bam")
    libraries = read_sheets([], [tmp_path / "live.bam", "-"]).libraries
    assert libraries == [Library("live", tmp_path / "live.bam"), Library("stdin", Path("/dev/stdin"))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("sample,bam\n", "no rows"),
        ("name,bam\nx,a.bam\n", "no column 'sample'.*name, bam"),
        ("sample,bam\nx,no1.bam\ny,a.bam\nz,no2.bam\n", r"(?s)no1\.bam.*no2\.bam"),
        ("sample,bam\nx,.\n", "directory"),
        ("sample,bam\nx,s3://bucket/a.bam\n", "not a local file"),
        ("sample,bam\nx,a.bam\ny,./a.bam\n", "two samples, 'x' and 'y'"),
        ("sample,bam\nx,a.bam\n\ny,\n", "line 4: sample 'y' has no file"),
        ("sample,bam\nx,a.bam\n,b.bam\n", "line 3: the sample has no name"),
        ("sample,bam\nx,a.bam\n#y,b.bam\n", "line 3.*comment"),
        ("sample,bam,sex\nx,a.bam,f\nx,b.bam,m\n", "two values of 'sex'.*line 2.*line 3"),
        ("sample,bam,strandedness\nx,a.bam,yes\n", "line 2: strandedness 'yes'"),
        ("sample,bam,strandedness\nx,a.bam,forward\nx,a.bam,reverse\n", "more than one strandedness"),
        ("sample,sex,Sex\nx,f,m\n", "more than one column named sex"),
        ("sample,rin\nx,7\ny,7,5\nz,8\n", "line 3: '5' is in a column that has no heading"),
        ("sample,rin\nx,7,5\ny,7,5\n", "line 2: '5' is in a column that has no heading"),
        ('sample,note\nx,"open\ny,b\nz,c\n', "line 2.*quotation mark"),
        ('sample,sex\nw,f\nx,"\ny,"\nz,m\n', "line 3.*quotation mark"),
        ("sample,site\nx,Köln\n".encode("cp1252"), "line 2.*UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
        (b"PK\x03\x04 cut short", "workbook"),
    ],
)
def test_mistakes_are_named(save, content, message):
    with pytest.raises(RnaduckError, match=message):
        read_sheets([save(content)])


def test_limits(save):
    with pytest.raises(RnaduckError, match="limit is 32 MB"):
        read_sheets([save(gzip.compress(b"\n" * (sheets.MAX_BYTES + 1), 1))])
    with pytest.raises(RnaduckError, match="may have 100,000"):
        read_sheets([pa.table({"sample": range(sheets.MAX_ROWS + 1)})])


def test_damaged_sheets_give_a_result_or_a_message(save, recwarn):
    rng, refused = random.Random(1), 0
    for _ in range(400):
        text = list(CLEAN)
        for _ in range(rng.randint(1, 6)):
            text[rng.randrange(len(text))] = rng.choice(["", *',;\t\n\r" #\0é'])
        try:
            assert all(read_sheets([save("".join(text))]).samples["sample_id"].to_pylist())
        except RnaduckError:
            refused += 1
    assert 0 < refused < 400


def test_real_sheets(data):
    paths = sorted(data.glob("*/*/samples.?sv"))
    assert paths
    for path in paths:
        expected = pl.read_csv(path, separator="," if path.suffix == ".csv" else "\t")
        sheet = read_sheets([path])
        assert len(sheet.libraries) == (len(expected) if "reads" in path.parts else 0)
        assert pl.DataFrame(sheet.samples).rows() == expected.drop("bam", "file", strict=False).rows()


def test_files_are_read_without_pandas(save):
    program = """
import sys
from rnaduck.sheets import read_sheets
from rnaduck.tables.matrix import read_matrix
read_sheets([sys.argv[1]]), read_matrix(sys.argv[2])
sys.exit("pandas" in sys.modules)"""
    paths = [save(CLEAN), save("title\ngene;a;b\ng;1,5;200\n\nh;3;4\n", "counts.csv")]
    assert subprocess.run([sys.executable, "-c", program, *paths], cwd=Path(__file__).parents[1]).returncode == 0


def test_a_line_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rnaduck.tables.delimited._BLOCK_BYTES", 1 << 20)
    (tmp_path / "long.csv").write_text("sample,note\na,short\nb," + "x" * (3 << 20) + "\n")
    with pytest.raises(RnaduckError, match=r"long\.csv has a line over 1 MB"):
        read_sheets([tmp_path / "long.csv"])
