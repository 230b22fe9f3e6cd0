"""`rnaduck count` against featureCounts, on seeded random reads, annotations and flags.

The reads stay clear of the differences that docs/count.md lists. RNADUCK_COUNT_SEEDS=0:2000 tries more cases.
"""

import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pysam
import pytest
from click.testing import CliRunner

from rnaduck.cli import commands

CONTIGS = ["chr2", "chr10", "1", "scaffold", "bare"]
CHROMS = ["chr2", "10", "chr1", "aliased"]
SPAN = 1500
SEEDS = range(*map(int, os.environ.get("RNADUCK_COUNT_SEEDS", "0:24").split(":")))
# The tests that featureCounts runs in another order, depending on which mate comes later in the file.
BY_MATE = ("MappingQuality", "Duplicate", "MultiMapping", "Secondary", "_Split")


def random_flags(rng, file_count):
    """Each flag with its value. Some cases have few, and some many."""
    choices = {
        **dict.fromkeys(["-f", "-O", "-M", "--fraction", "--primary", "-B", "-C", "--ignoreDup", "-J"], (None,)),
        "--largestOverlap": [None],
        rng.choice(["--splitOnly", "--nonSplitOnly"]): [None] * (rng.random() < 0.5),
        "-Q": [1, 3, 10, 60, 255],
        "-s": [1, 2, ",".join(rng.choices("012", k=file_count))],
        "-P": [None],
        "-d": [0, 80, 100],
        "-D": [100, 150, 300],
        "--minOverlap": [-20, -3, 0, 2, 10, 25, 50],
        "--fracOverlap": [0.1, 0.25, 0.5, 0.8, 1],
        "--read2pos": [5, 3] * (rng.random() < 0.5),
        "-F": ["SAF", "GTF"],
        "-t": ["CDS", "exon,CDS"],
        "-g": ["transcript_id"],
        "-A": ["aliases.csv"],
        "--extraAttributes": ["gene_name", "tag,gene_name,absent"],
        "-T": [2],
    }
    share = rng.choice([0.08, 0.2, 0.4])
    flags = {flag: rng.choice(values) for flag, values in choices.items() if values and rng.random() < share}
    flags |= rng.choice([{}, {"-p": None}, *[{"-p": None, "--countReadPairs": None}] * 3])
    if flags.get("-F") == "SAF":
        flags.pop("--extraAttributes", None)
    if "-P" in flags:
        flags["-B"] = None
    if "--largestOverlap" in flags and "-O" in flags:
        flags.pop("--fraction", None)
    return flags


def random_annotation(rng, flags):
    rows = []
    unstranded = "." * ("-s" not in flags)
    for gene in range(rng.randint(6, 24)):
        chrom, strand, origin = rng.choice(CHROMS), rng.choice("++--" + unstranded), rng.randint(1, SPAN)
        for _ in range(rng.randint(1, 6)):
            start = origin + rng.choice([0, rng.randrange(300), rng.randrange(300)])
            rows.append(
                (
                    f"g{gene}",
                    rng.choice(CHROMS) if rng.random() < 0.05 else chrom,
                    start,
                    start + rng.choice([0, 5, 30, 80, 200]) + rng.randrange(3),
                    rng.choice("+-") if rng.random() < 0.1 else strand,
                )
            )
    rows += [(f"on_{chrom}", chrom, 700, 800, "+") for chrom in CHROMS for _ in range(2)]
    if rng.random() < 0.3:
        rng.shuffle(rows)
    if flags.get("-F") == "SAF":
        return "GeneID\tChr\tStart\tEnd\tStrand\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows)
    lines, seen = [], set()
    for gene, chrom, start, stop, strand in rows:
        kind = "exon" if gene not in seen else "CDS" if gene.startswith("on_") else rng.choice(["exon", "exon", "CDS"])
        seen.add(gene)
        attributes = f'gene_id "{gene}"; transcript_id "{gene}.{rng.randrange(2)}"; gene_name "{gene.upper()}";'
        tag = rng.choice(["", ' tag "a";', ' tag "b c";'])
        lines.append(f"{chrom}\tmade\t{kind}\t{start}\t{stop}\t.\t{strand}\t.\t{attributes}{tag}\n")
    return "".join(lines)


def random_cigar(rng, spliced):
    def aligned():
        return f"{rng.choice([1, 5, 10, 20, 35])}{rng.choice('MMMM=X')}"

    def clip():
        return [f"{rng.randint(1, 12)}{kind}" for kind in "HS" if rng.random() < 0.15]

    gaps = [rng.choice(["2I", "7I", "1D", "9D", "20N", "90N"]) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
    return "".join([*clip(), aligned(), *(gap + aligned() for gap in gaps + ["40N"] * spliced), *reversed(clip())])


@dataclass
class Mate:
    contig: str
    start: int
    cigar: str
    flag: int
    mapq: int
    nh: int

    def line(self, name, mate=None, length=0):
        flag, place = self.flag, "*\t0"
        if mate:
            flag |= 1 | 8 * bool(mate.flag & 4) | 32 * bool(mate.flag & 16)
            place = f"{mate.contig}\t{mate.start}"
        tags = "" if self.flag & 4 else f"\tNH:i:{self.nh}"
        return f"{name}\t{flag}\t{self.contig}\t{self.start}\t{self.mapq}\t{self.cigar}\t{place}\t{length}\t*\t*{tags}"


def random_fragment(rng, name, flags, mates_differ):
    def traits():
        nh = rng.choice([1, 1, 1, 1, 2, 4])
        return 1024 * (rng.random() < 0.15) | 512 * (rng.random() < 0.1) | 256 * (nh > 1 and rng.random() < 0.5), nh

    def mate(contig, start, reverse, marks, spliced=False):
        mapq = rng.choice([0, 1, 3, 20, 60, 60, 255])
        return Mate(contig, max(start, 15), random_cigar(rng, spliced), 16 * reverse | marks[0], mapq, marks[1])

    kinds = ["pair"] * 12 + ["chimera", "one strand", "orphan", "half", "half orphan", "unmapped", "single"]
    kind = rng.choice(kinds if "-p" in flags else ["single"] * 20 + ["unmapped single"])
    marks, reverse = (0, 1) if kind == "half" and not mates_differ else traits(), rng.random() < 0.5
    spliced = "--splitOnly" in flags and "--countReadPairs" in flags and kind not in ("pair", "chimera", "one strand")
    first = mate(rng.choice(CONTIGS), rng.randrange(SPAN + 300), reverse, marks, spliced)
    second = mate(
        rng.choice(CONTIGS) if kind == "chimera" else first.contig,
        first.start + rng.choice([0, rng.randint(-40, 40), rng.randint(-300, 300)]),
        reverse == (kind == "one strand"),
        traits() if mates_differ else marks,
    )
    if second.start == first.start and rng.random() < 0.5:
        second.cigar = first.cigar
    if kind.startswith("half"):
        second = Mate(first.contig, first.start, "*", 4, rng.choice([0, 0, 60]), 1)
    if kind.startswith("unmapped"):
        first, second = (Mate("*", 0, "*", 4, 0, 1) for _ in range(2))
    if kind.endswith("single"):
        return [first.line(name)]
    for record, number in zip((first, second), rng.sample([64, 128], 2), strict=True):
        record.flag |= number
    length = rng.choice([0, 49, 50, 80, 100, 150, 151, 600, 601]) * rng.choice([-1, 1])
    lines = [first.line(name, second, length), second.line(name, first, -length)]
    orphans_agree = flags.get("--read2pos") != 3 or flags.get("--minOverlap", 1) > 0
    return lines[:1] if kind.endswith("orphan") and orphans_agree else rng.sample(lines, 2)


def write_reads(rng, path, flags, mates_differ):
    lines = [line for number in range(300) for line in random_fragment(rng, f"r{number}", flags, mates_differ)]
    if rng.random() < 0.5:
        rng.shuffle(lines)
    header = pysam.AlignmentHeader.from_references(CONTIGS, [10 * SPAN] * len(CONTIGS))
    with pysam.AlignmentFile(path, "wb", header=header) as file:
        for line in lines:
            file.write(pysam.AlignedSegment.fromstring(line, header))


def rows_of(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines() if not line.startswith("#")]


def table_of(path, file_count):
    """Exons that start together may come in any order, so a row's lists are also compared as sets of exons."""
    heading, *rows = rows_of(path)
    described, counts = [heading], []
    for row in rows:
        cells = [cell.split(";") for cell in row[:-file_count]]
        exons = sorted(zip(*(cell for cell in cells if len(cell) == len(cells[1])), strict=True))
        places = set(zip(cells[1], cells[2], cells[4], strict=True))
        strands_tie = len({place[:2] for place in places}) < len(places)
        starts = None if strands_tie else cells[2]
        described.append([cells[1], starts, exons, [cell for cell in cells if len(cell) == 1]])
        counts += [float(count) for count in row[-file_count:]]
    return described, counts


def summary_of(path, order_matters):
    heading, *rows = rows_of(f"{path}.summary")
    merged = [row for row in rows if order_matters and row[0].endswith(BY_MATE)]
    totals = [sum(int(row[column]) for row in merged) for column in range(1, len(heading))]
    return [heading, totals, *(row[:1] if row in merged else row for row in rows)]


def junctions_of(path):
    """The heading, and for each junction with its counts the primary gene and the set of all."""
    heading, *rows = rows_of(f"{path}.jcounts")
    return heading, {tuple(row[2:]): (row[0], {row[0], *row[1].split(",")} - {"NA"}) for row in rows}


def assert_same_junctions():
    (our_heading, ours), (their_heading, theirs) = junctions_of("ours"), junctions_of("theirs")
    assert (our_heading, ours.keys()) == (their_heading, theirs.keys())
    # Now and then featureCounts loses the genes of one site, or prefers another of those with one start.
    unlike = [junction for junction in theirs if ours[junction] != theirs[junction]]
    assert [junction for junction in unlike if not theirs[junction][1] <= ours[junction][1]] == []
    assert len(unlike) <= 3 + len(theirs) // 20


@pytest.mark.parametrize("seed", SEEDS)
def test_equals_featurecounts(seed, peer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    files = [f"{name}.bam" for name in "ab"[: rng.choice([1, 1, 1, 2])]]
    flags, mates_differ = random_flags(rng, len(files)), rng.random() < 0.3
    Path("genes").write_text(random_annotation(rng, flags))
    Path("aliases.csv").write_text("aliased,scaffold\n")
    for file in files:
        write_reads(rng, file, flags, mates_differ)
    words = [str(word) for pair in flags.items() for word in pair if word is not None] + ["-a", "genes", *files]
    print(*words)

    subprocess.run([peer("featureCounts"), "-o", "theirs", *words], check=True, capture_output=True)
    result = CliRunner().invoke(commands, ["count", "-o", "ours", *words], catch_exceptions=False)

    assert result.exit_code == 0, result.output
    (ours, our_counts), (theirs, their_counts) = (table_of(name, len(files)) for name in ("ours", "theirs"))
    assert our_counts == pytest.approx(their_counts, abs=0.011)
    order_matters = "--countReadPairs" in flags and (mates_differ or {"-Q", "--nonSplitOnly"} <= flags.keys())
    assert summary_of("ours", order_matters) == summary_of("theirs", order_matters)
    assert ours == theirs
    if "-J" in flags:
        assert_same_junctions()
