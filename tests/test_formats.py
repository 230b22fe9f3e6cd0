"""BAM, SAM and CRAM, from files and pipes, are read as pysam reads them."""

import gzip
import os
import random
import subprocess
import threading
from collections import Counter

import pyarrow as pa
import pytest

import rnaduck
from tests import inputs, twin

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

FORMATS = ["bam", "sam", "sam.gz", "sam.bgz", "cram"]


@pytest.fixture(scope="module", autouse=True)
def pysam_stays_offline():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REF_PATH", os.devnull)
        yield


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One library in every format, larger than a pipe holds; its annotation; and what each format should give."""
    folder, rng = tmp_path_factory.mktemp("formats"), random.Random(1)
    exons = inputs.random_exons(rng)
    library = inputs.random_library(rng, exons, inputs.DIALECTS[0], reads=400)
    # CRAM has no = or X, and keeps NM only together with the reference.
    records = [
        record._replace(
            cigar=record.cigar.replace("=", "M").replace("X", "D"),
            tags={tag: value for tag, value in record.tags.items() if tag != "NM"},
        )
        for record in inputs.by_position(library.records)
    ]
    library = library._replace(records=records)
    paths = {name: folder / f"reads.{name}" for name in FORMATS}
    text = inputs.write_sam(paths["sam"], library).read_bytes()
    paths["sam.gz"].write_bytes(gzip.compress(text))
    paths["sam.bgz"].write_bytes(inputs.bgzf(text))
    inputs.write_bam(paths["bam"], library)
    reference = folder / "genome.fa"
    reference.write_text("".join(f">{name}\n{'A' * length}\n" for name, length in inputs.CONTIGS.items()))
    inputs.convert(paths["bam"], paths["cram"], "wc", reference_filename=reference)
    for file in folder.glob("genome.*"):
        file.unlink()
    return paths, inputs.write_gtf(folder / "genes.gtf", exons), twin.expected([paths["bam"]], exons)


def assert_all_give(wanted, annotation, paths):
    sheet = pa.table({"sample": [f"s{n}" for n in range(len(paths))], "bam": [str(path) for path in paths]})
    with rnaduck.connect() as study:
        study.load(samples=sheet, annotation=annotation)
        found = twin.stored(study)
    assert len(found) == len(paths)
    for tables in found.values():
        twin.assert_same(tables, wanted)


def test_every_format_gives_the_same_tables(made):
    paths, annotation, wanted = made
    assert_all_give(wanted, annotation, list(paths.values()))


def test_the_content_decides_the_format_not_the_name(made, tmp_path):
    paths, annotation, wanted = made
    (tmp_path / "text.bam").write_bytes(paths["sam"].read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "binary.sam").write_bytes(paths["bam"].read_bytes())
    assert_all_give(wanted, annotation, [tmp_path / "text.bam", tmp_path / "binary.sam"])


def test_other_layouts_of_blocks(made, tmp_path):
    paths, annotation, wanted = made
    data = gzip.decompress(paths["bam"].read_bytes())
    (tmp_path / "empty_block_inside.bam").write_bytes(inputs.bgzf(data[:1000]) + inputs.bgzf(data[1000:]))
    (tmp_path / "fullest_blocks.bam").write_bytes(inputs.bgzf(data, 1 << 16))
    inputs.convert(paths["bam"], tmp_path / "not_deflated.bam", "wb0")
    assert_all_give(wanted, annotation, sorted(tmp_path.glob("*.bam")))


def test_named_pipes(made, tmp_path):
    paths, annotation, wanted = made
    pipes = [tmp_path / name for name in FORMATS]
    for pipe in pipes:
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_bytes, args=[paths[pipe.name].read_bytes()], daemon=True).start()
    assert_all_give(wanted, annotation, pipes)


@pytest.mark.parametrize("name", ["bam", "sam.gz"])
def test_standard_input(made, name):
    paths, annotation, wanted = made
    original = os.dup(0)
    with subprocess.Popen(["cat", paths[name]], stdout=subprocess.PIPE) as writer, rnaduck.connect() as study:
        try:
            os.dup2(writer.stdout.fileno(), 0)
            study.load("-", annotation=annotation)
        finally:
            os.dup2(original, 0)
            os.close(original)
        [tables] = twin.stored(study).values()
    twin.assert_same(tables, wanted)


@pytest.fixture(scope="module")
def conformance(data, tmp_path_factory):
    folder, reference = data / "reads" / "hts_specs_passed", tmp_path_factory.mktemp("reference") / "ce.fa"
    reference.write_bytes(gzip.decompress((folder / "cram" / "ce.fa.gz").read_bytes()))
    return folder, reference


def assert_read_as_by_pysam(paths, reference, *, give_reference):
    """The files are loaded as one sample, which is quicker. NH is left out, since rnaduck fills it in."""
    sheet = pa.table({"sample": ["s"] * len(paths), "bam": list(map(str, paths))})
    with rnaduck.connect() as study:
        study.load(samples=sheet, fasta=reference if give_reference else None)
        totals = dict(study.sql("SELECT path, records FROM libraries").fetchall())
        columns = twin.ALIGNMENT_COLUMNS.replace(" nh,", "")
        found = Counter(study.sql(f"SELECT {columns} FROM alignments").fetchall())
    wanted = Counter()
    for path in paths:
        # With the reference, htslib would work out the NM tags that a CRAM file does not hold.
        options = [] if give_reference or path.suffix != ".cram" else [b"decode_md=0"]
        records = twin.records_of(path, reference_filename=reference, format_options=options)
        assert totals[str(path)] == len(records), path
        wanted.update((*row[:6], *row[7:]) for row in map(twin.row_of, twin.mapped(records)))
    assert wanted
    assert (found - wanted, wanted - found) == ({}, {})


@pytest.mark.parametrize("pattern", ["*.bam", "*.sam.gz", "*.cram"])
def test_conformance_files_are_read_as_pysam_reads_them(conformance, pattern):
    folder, reference = conformance
    # That one has no content, and samtools refuses it too.
    paths = [path for path in sorted(folder.rglob(pattern)) if path.name != "0001_empty_eof.sam.gz"]
    assert_read_as_by_pysam(paths[:: 1 if inputs.THOROUGH else 12], reference, give_reference=False)


def test_with_its_reference_a_cram_file_has_edits(conformance):
    folder, reference = conformance
    assert_read_as_by_pysam(sorted(folder.rglob("050[1-3]*.cram")), reference, give_reference=True)


def assert_kept_as_by_pysam(paths, tags, **options):
    with rnaduck.connect() as study:
        sheet = pa.table({"sample": ["s"] * len(paths), "bam": list(map(str, paths))})
        study.load(samples=sheet, keep=["names", "sequences", *tags], **options)
        found = study.sql(f"SELECT name, flag, start, sequence, quality, {', '.join(tags)} FROM alignments").fetchall()
    wanted = Counter()
    for path in paths:
        for record in twin.mapped(twin.records_of(path, reference_filename=options.get("fasta"))):
            bases = [None if text == "*" else text for text in record.to_string().split("\t")[9:11]]
            values = [twin.tag(record, tag) for tag in tags]
            wanted[record.query_name, record.flag, record.reference_start + 1, *bases, *values] += 1
    assert wanted
    assert (Counter(found) - wanted, wanted - Counter(found)) == ({}, {})


def test_kept_fields_of_made_up_reads(made, tmp_path):
    long_reads = inputs.write_bam(tmp_path / "long.bam", inputs.AWKWARD["longer_than_a_block"])
    assert_kept_as_by_pysam([made[0]["bam"], long_reads], ["HI", "SA", "ZZ"], annotation=made[1])


def test_kept_fields_of_real_reads(data):
    assert_kept_as_by_pysam(sorted((data / "reads" / "degnorm_chr21").glob("*.bam")), ["MD", "XS", "CC", "CP", "NM"])


def test_kept_fields_of_conformance_files(conformance):
    folder, reference = conformance
    names = ["seq.pass.sam.gz", "seq.warn.sam.gz", "qual.pass.sam.gz", "0503_mapped.cram", "1003_qual.cram"]
    assert_kept_as_by_pysam([next(folder.rglob(name)) for name in names], ["RG"], fasta=reference)


def test_the_bases_of_a_cram_file_need_its_reference(made):
    with rnaduck.connect() as study, pytest.raises(rnaduck.RnaduckError, match=r"reads\.cram.*--fasta"):
        study.load(made[0]["cram"], annotation=made[1], keep="sequences")
