"""`rnaduck count` on a few reads whose counts can be worked out by eye."""

import subprocess
import tempfile
from pathlib import Path

import pysam
import pytest
from click.testing import CliRunner

import rnaduck
from rnaduck.cli import commands
from rnaduck.cli.count import command
from rnaduck.counting import output, pairedness

HEADER = "@SQ\tSN:chr1\tLN:9000\n@SQ\tSN:chr2\tLN:9000\n"
EXONS = [
    ("A", "chr1", 301, 400, "+", 'gene_name "Alpha"; tag "b";'),
    ("A", "chr1", 101, 200, "+", 'gene_name "Alpha"; tag "a";'),
    ("B", "chr1", 381, 500, "-", ""),
    ("C", "chr2", 101, 200, "+", ""),
]
PAIRS = "-p --countReadPairs"


def read(start, cigar="20M", flag=0, *, chrom="chr1", mapq=60, nh=1):
    return [{"flag": flag, "chrom": chrom, "start": start, "mapq": mapq, "cigar": cigar, "nh": nh, "mate": "*\t0\t0"}]


def pair(first, second, length=200):
    """Read 1 forward and read 2 reversed, unless their flags turn them."""
    [first], [second] = first, second
    flags = first["flag"] ^ 65, second["flag"] ^ 145
    return [
        own | {"flag": flag | 2 * (other_flag & 20), "mate": f"{other['chrom']}\t{other['start']}\t{length}"}
        for own, flag, other, other_flag in zip((first, second), flags, (second, first), flags[::-1], strict=True)
    ]


def sam_lines(fragments):
    line = "r{number}\t{flag}\t{chrom}\t{start}\t{mapq}\t{cigar}\t{mate}\t*\t*\tNH:i:{nh}"
    return [line.format(number=number, **record) for number, records in enumerate(fragments) for record in records]


def write_bam(path, *fragments):
    header = pysam.AlignmentHeader.from_text(HEADER)
    with pysam.AlignmentFile(path, "wb", header=header) as file:
        for line in sam_lines(fragments):
            file.write(pysam.AlignedSegment.fromstring(line, header))


def run(words, **options):
    return CliRunner().invoke(commands, ["count", *words.split()], catch_exceptions=False, **options)


def count(flags, *fragments):
    write_bam("a.bam", *fragments)
    result = run(f"-a genes.gtf -o out {flags} a.bam")
    assert result.exit_code == 0, result.output


def rows(path="out"):
    return [line.split("\t") for line in Path(path).read_text().splitlines() if not line.startswith("#")]


def outcome():
    """The genes with counts, or else why there are none."""
    counted = [f"{row[0]}={row[-1]}" for row in rows()[1:] if row[-1] != "0"]
    reasons = [row[0].removeprefix("Unassigned_") for row in rows("out.summary")[1:] if row[1] != "0"]
    return " ".join(counted or reasons)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (f'{c}\tmade\texon\t{a}\t{b}\t.\t{s}\t.\tgene_id "{g}"; {more}\n' for g, c, a, b, s, more in EXONS)
    Path("genes.gtf").write_text("".join(lines))


@pytest.mark.parametrize(
    ("flags", "fragment", "expected"),
    [
        ("", read(82), "A=1"),
        ("", read(81), "NoFeatures"),
        ("", read(91, "10M100D10M"), "NoFeatures"),
        ("", read(371), "Ambiguity"),
        ("-s 1", read(371), "A=1"),
        ("-s 2", read(371), "B=1"),
        ("-O", read(371), "A=1 B=1"),
        ("-O -M --fraction", read(371, nh=3), "A=0.17 B=0.17"),
        ("-M --fraction --primary", read(101, nh=3), "A=1"),
        ("-M --primary", read(101, flag=256, nh=3), "Secondary"),
        ("--largestOverlap", read(371), "A=1"),
        ("-O --fraction --largestOverlap", read(371), "A=1"),
        ("--minOverlap 11", read(371), "A=1"),
        ("--minOverlap 21", read(371), "Overlapping_Length"),
        ("--minOverlap 0", read(81), "A=1"),
        ("--minOverlap -5", read(86, "10M120N10M"), "NoFeatures"),
        ("--fracOverlap 0.5", read(91), "A=1"),
        ("--fracOverlap 0.5", read(91, "20M1S"), "Overlapping_Length"),
        ("--fracOverlap 0.8", read(97), "Overlapping_Length"),
        ("--read2pos 5", read(91), "NoFeatures"),
        ("--read2pos 5", read(91, flag=16), "A=1"),
        ("-f", read(191, "10M100N10M"), "Ambiguity"),
        ("-Q 10", read(101, mapq=3, nh=2), "MappingQuality"),
        ("--ignoreDup", read(101, flag=1024), "Duplicate"),
        ("--splitOnly", read(101), "NonSplit"),
        ("--nonSplitOnly", read(191, "10M100N10M"), "Split"),
        ("--countReadPairs -B -C", read(101), "A=1"),
        ("-p", pair(read(101), read(151)), "A=2"),
        (PAIRS, pair(read(101), read(371)), "A=1"),
        (PAIRS, pair(read(101), read(451)), "Ambiguity"),
        (f"{PAIRS} -Q 10", pair(read(101, mapq=0), read(151)), "A=1"),
        (f"{PAIRS} -C", pair(read(101), read(901, chrom="chr2")), "Chimera"),
        (f"{PAIRS} -B -P -D 199", pair(read(101), read(281)), "FragmentLength"),
        (f"{PAIRS} --minOverlap 26", pair(read(101), read(106)), "Overlapping_Length"),
        (f"{PAIRS} --fracOverlap 1", pair(read(101, "10M3I10M"), read(101)), "A=1"),
        (f"{PAIRS} --fracOverlap 1", pair(read(101, "10M3I10M"), read(101, "10M3I10M")), "Overlapping_Length"),
    ],
)
def test_a_fragment_goes_where_the_flags_say(flags, fragment, expected):
    count(flags, fragment)
    assert outcome() == expected


@pytest.mark.parametrize("cells_at_once", [1, 1000])
def test_the_table_lists_exons_and_attributes(cells_at_once, monkeypatch):
    monkeypatch.setattr(output, "_CELLS_AT_ONCE", cells_at_once)
    count("--extraAttributes gene_name,tag", read(101), read(111), read(451))
    assert rows() == [
        ["Geneid", "Chr", "Start", "End", "Strand", "Length", "gene_name", "tag", "a.bam"],
        ["A", "chr1;chr1", "101;301", "200;400", "+;+", "200", "Alpha", "a;b", "2"],
        ["B", "chr1", "381", "500", "-", "120", "NA", "NA", "1"],
        ["C", "chr2", "101", "200", "+", "100", "NA", "NA", "0"],
    ]


def test_features_keep_the_order_of_the_file():
    count("-f -O", read(191, "10M100N10M"), read(101))
    assert [" ".join(row) for row in rows()[1:3]] == ["A chr1 301 400 + 100 1", "A chr1 101 200 + 100 2"]


def test_junctions_count_once_for_each_fragment_that_passes_the_filters():
    spliced = read(191, "10M100N10M")
    write_bam("a.bam", pair(spliced, read(196, "5M100N5M2D5M138N5M")), pair(read(101), spliced))
    write_bam("b.bam", pair(read(191, "10M100N10M", nh=2), read(301)), pair(read(901, "5M9N5M"), read(951)))
    assert run(f"-a genes.gtf -o out -J {PAIRS} a.bam b.bam").exit_code == 0
    heading, *junctions = map(" ".join, rows("out.jcounts"))
    assert heading.startswith("PrimaryGene SecondaryGenes Site1_chr") and heading.endswith("Site2_strand a.bam b.bam")
    assert junctions == [
        "A NA chr1 200 NA chr1 301 NA 2 0",
        "A B chr1 312 NA chr1 451 NA 1 0",
        "NA NA chr1 905 NA chr1 915 NA 0 1",
    ]


@pytest.mark.parametrize("fragments", [[], [read(101)]])
def test_without_junctions_only_their_heading_is_written(fragments):
    count("-J", *fragments)
    assert len(rows("out.jcounts")) == 1


@pytest.mark.parametrize(
    "words",
    [
        "a.bam -T4 -s2 -pBC --countReadPairs --minOverlap=10 -agenes.gtf -oout",
        "-a genes.gtf a.bam -o out -p --countR --minO 10 -s 1 -s 2 -F gtf",
        "-a genes.gtf -o out -p --countReadPairs -s 2 --minOverlap -1 --minO=10 -- a.bam",
        "-a genes.gtf -o out -p --countReadPairs -s 2 -L --donotsort --maxMOp 3 --verbose -S fr --tmpDir . a.bam",
    ],
)
def test_flags_may_be_spelled_as_for_featurecounts(words, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    write_bam("a.bam", pair(read(371), read(375)))
    assert run(words).exit_code == 0
    assert outcome() == "B=1"


def test_without_a_file_standard_input_is_counted():
    assert run("-a genes.gtf -o out", input=HEADER + sam_lines([read(101)])[0] + "\n").exit_code == 0
    assert (rows()[0][-1], outcome()) == ("STDIN", "A=1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--byReadGroup single.bam", "lacks featureCounts' --byReadGroup"),
        ("--nonOverlap=3 single.bam", "lacks featureCounts' --nonOverlap."),
        ("--fracOverlapF 0.5 single.bam", "lacks featureCounts' --fracOverlapFeature"),
        ("-MR BAM single.bam", "lacks featureCounts' -R"),
        ("--frac 1 single.bam", "No such option"),
        ("-P single.bam", "-P needs -B"),
        ("-BP -d 700 single.bam", "-d must not be above -D"),
        ("-s 1,2 single.bam", "-s must be 0, 1 or 2"),
        ("-Q 300 single.bam", "-Q must be between"),
        ("--fracOverlap 50 single.bam", "between 0 and 1"),
        ("--splitOnly --nonSplitOnly single.bam", "exclude each other"),
        ("single.bam paired.bam", "paired.bam has paired reads"),
        ("--countReadPairs paired.bam", "paired.bam has paired reads"),
        ("-p single.bam", "single.bam has no paired reads"),
        ("single.bam absent.bam", "Cannot find absent.bam"),
        ("- -", "only once"),
        ("-o single.bam single.bam", "would be overwritten"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words, message):
    write_bam("single.bam", read(101))
    write_bam("paired.bam", pair(read(101), read(151)))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"-a genes.gtf -o out -J {words}")
    assert result.exit_code != 0 and message in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["a.bam", "a.sam"])
def test_pairs_without_p_are_refused_before_the_annotation_is_read(name, monkeypatch):
    monkeypatch.setattr(pairedness, "_SMALLEST_TO_PEEK", 0)
    for fragment, message in ((pair(read(101), read(151)), "has paired reads"), (read(101), "absent.gtf")):
        write_bam("a.bam", fragment)
        Path("a.sam").write_text(HEADER + "\n".join([*sam_lines([fragment]), ""]))
        with pytest.raises(rnaduck.RnaduckError, match=message):
            rnaduck.count([name], "absent.gtf", "out")


def test_every_flag_is_documented():
    words = (Path(__file__).parents[1] / "docs" / "count.md").read_text().replace("`", " ").split()
    assert [flag for option in command.params[1:] for flag in option.opts if flag not in words] == []


def test_multiqc_reads_the_summary(peer):
    count("", read(101), read(111), read(371), read(901))
    options = ["--module", "featurecounts", "--no-version-check", "--no-report", "--no-ai", "--quiet"]
    subprocess.run([peer("multiqc"), *options, "."], check=True, capture_output=True)
    [parsed] = (dict(zip(*rows(path), strict=True)) for path in Path("multiqc_data").glob("multiqc_feature?ounts.txt"))
    expected = {"Total": 4, "Assigned": 2, "Unassigned_Ambiguity": 1, "Unassigned_NoFeatures": 1}
    assert {name: float(parsed[name]) for name in expected} == expected
