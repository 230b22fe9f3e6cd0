"""Small alignment files and annotations from a few lines of data: builders, awkward cases and seeded random studies."""

import gzip
import os
import random
import re
import struct
import zlib
from typing import NamedTuple

import pysam

# CI runs the searches in full. Elsewhere a share of them keeps the tests quick.
THOROUGH = bool(os.environ.get("CI"))

CONTIGS = {"chr1": 500_000, "chr2": 50_000, "scaffold": 50_000}
PAIRED, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE = 0x1, 0x4, 0x8, 0x10, 0x20
READ_1, READ_2, SECONDARY, QC_FAIL, DUPLICATE, SUPPLEMENTARY = 0x40, 0x80, 0x100, 0x200, 0x400, 0x800


class Exon(NamedTuple):
    gene: str
    chrom: str
    start: int
    stop: int
    strand: str


class Record(NamedTuple):
    """The fields of a SAM line, but for the bases."""

    name: str
    flag: int
    chrom: str
    start: int
    mapq: int
    cigar: str
    mate_chrom: str
    mate_start: int
    template_length: int
    tags: dict


class Library(NamedTuple):
    records: list
    aligner: str | None = None


def read(name, start, cigar="20M", *, chrom="chr1", flag=0, mapq=60, mate=("*", 0), **tags):
    """A list of one record, so that reads and pairs can be added up. A tag that is None is left out."""
    tags = {tag: value for tag, value in tags.items() if value is not None}
    return [Record(name, flag, chrom, start, mapq, cigar, *mate, 0, tags)]


def pair(name, start1, start2, cigar="20M", *, chrom="chr1", flag=0, reverse=(False, True), **rest):
    """Two mates. Give a tuple for whatever differs between them."""
    starts, mates = (start1, start2), []
    for own, other in ((0, 1), (1, 0)):
        bits = PAIRED | (READ_1, READ_2)[own] | REVERSE * reverse[own] | MATE_REVERSE * reverse[other]
        mates += read(
            _of(name, own),
            starts[own],
            _of(cigar, own),
            chrom=_of(chrom, own),
            flag=_of(flag, own) | bits,
            mate=(_of(chrom, other), starts[other]),
            **{key: _of(value, own) for key, value in rest.items()},
        )
    span = (start2 - start1 + 20) * (mates[0].chrom == mates[1].chrom)
    return [mates[0]._replace(template_length=span), mates[1]._replace(template_length=-span)]


def half_mapped(name, start, cigar="20M", *, chrom="chr1", flag=0, mapped=READ_1, like_star=False, **tags):
    """A mate and its unmapped mate, which lies beside it or, as STAR writes it, nowhere and with HI 0."""
    beside = ("*", 0) if like_star else (chrom, start)
    lost = PAIRED | UNMAPPED | (READ_1 + READ_2 - mapped)
    lost_tags = {"NH": 0, "HI": 0} if like_star else {}
    return [
        *read(name, start, cigar, chrom=chrom, flag=flag | PAIRED | MATE_UNMAPPED | mapped, mate=beside, **tags),
        *read(name, beside[1], "*", chrom=beside[0], flag=lost, mapq=0, mate=(chrom, start), **lost_tags),
    ]


def unplaced(name, *, paired=False):
    flags = [PAIRED | UNMAPPED | MATE_UNMAPPED | mate for mate in (READ_1, READ_2)] if paired else [UNMAPPED]
    return [record for flag in flags for record in read(name, 0, "*", chrom="*", flag=flag, mapq=0)]


def _of(value, mate):
    return value[mate] if isinstance(value, tuple) else value


def sam_text(library):
    lines = ["@HD\tVN:1.6", *(f"@SQ\tSN:{name}\tLN:{length}" for name, length in CONTIGS.items())]
    if library.aligner:
        lines.append(f"@PG\tID:{library.aligner}\tPN:{library.aligner}\tCL:{library.aligner} reads.fq")
    for *fields, tags in library.records:
        length = sum(int(size) for size in re.findall(r"(\d+)[MIS=X]", fields[5])) or 20
        typed = [f"{tag}:{'i' if isinstance(value, int) else 'Z'}:{value}" for tag, value in tags.items()]
        lines.append("\t".join([*map(str, fields), ("ACGT" * length)[:length], "I" * length, *typed]))
    return "\n".join(lines) + "\n"


def write_sam(path, library):
    path.write_text(sam_text(library))
    return path


def write_bam(path, library, block_size=0xFF00):
    """Blocks end wherever `block_size` falls, in the middle of records too."""
    text = write_sam(path.with_name(path.name + ".text"), library)
    convert(text, path, "wb")
    text.unlink()
    path.write_bytes(bgzf(gzip.decompress(path.read_bytes()), block_size))
    return path


def convert(source, target, mode, **options):
    with pysam.AlignmentFile(source) as old, pysam.AlignmentFile(target, mode, template=old, **options) as new:
        for record in old:
            new.write(record)
    return target


def bgzf(data, block_size=0xFF00):
    """SAM specification, section 4.1. The empty block at the end is the end marker."""
    return b"".join(bgzf_block(data[at : at + block_size]) for at in range(0, len(data), block_size)) + bgzf_block(b"")


def bgzf_block(data):
    deflated = zlib.compress(data, wbits=-15)
    head = struct.pack("<4BIBBH2sHH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2, len(deflated) + 25)
    return head + deflated + struct.pack("<II", zlib.crc32(data), len(data))


def write_gtf(path, exons):
    row = '{1}\ttest\texon\t{2}\t{3}\t.\t{4}\t.\tgene_id "{0}"; transcript_id "{0}.t";\n'
    path.write_text("".join(row.format(*exon) for exon in exons))
    return path


def write_sheet(path, rows, header=("sample", "bam")):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def by_position(records):
    return sorted(records, key=lambda record: (record.chrom == "*", record.chrom, record.start))


EXONS = [
    Exon("plus", "chr1", 1001, 1200, "+"),
    Exon("plus", "chr1", 1501, 1700, "+"),
    Exon("plus", "chr1", 1651, 1800, "+"),
    Exon("in_intron", "chr1", 1301, 1340, "-"),
    Exon("minus", "chr1", 3001, 3200, "-"),
    Exon("minus", "chr1", 3501, 3700, "-"),
    Exon("left", "chr1", 5001, 5300, "+"),
    Exon("right", "chr1", 5201, 5500, "-"),
    Exon("strandless", "chr1", 7001, 7200, "."),
    Exon("silent", "chr1", 400_001, 400_100, "+"),
    Exon("far", "chr2", 1, 300, "+"),
    Exon("far", "chr2", 49_901, 50_000, "+"),
]


def _two_places(name, first, second, **both):
    """A pair that fits `plus` and `minus`, with tags for each place."""
    return pair(name, 1011, 1101, **first, **both) + pair(name, 3011, 3101, flag=SECONDARY, **second, **both)


def _scores_apart(best, gaps, **both):
    """Each gap is how much worse the two mates score in their second place."""
    return [
        record
        for number, (gap1, gap2) in enumerate(gaps)
        for record in _two_places(f"r{number}", {"AS": best}, {"AS": (best - gap1, best - gap2)}, **both)
    ]


AWKWARD = {
    "no_records": Library([]),
    "only_unplaced": Library(unplaced("a") + unplaced("b", paired=True)),
    "spliced": Library(
        read("over_a_gene", 1191, "10M300N10M")
        + read("into_two_genes", 1191, "10M100N10M")
        + read("minus", 3191, "10M300N10M", flag=REVERSE)
        + read("whole_contig", 1, "10M49980N10M", chrom="chr2")
        + pair("both_mates", 1191, 1196, ("10M300N10M", "5M300N5M20N10M"))
    ),
    "clipped": Library(
        read("clip_alone_touches", 1201, "10S10M")
        + read("one_base", 982, "5H20M5S")
        + read("abuts", 981, "20M5S")
        + read("deleted_gene", 1281, "10M60D10M")
        + read("insertion_does_not_advance", 981, "10M30I10M")
        + read("every_operation", 1011, "2H3S4=1X2I1P3M2D5M7N4M3S")
    ),
    "overlapping_mates": Library(
        pair("partly", 1011, 1021)
        + pair("wholly", 1051, 1051)
        + pair("one_inside", 3011, 3021, ("60M", "20M"))
        + pair("dovetail", 3111, 3101)
        + pair("fills_the_intron", 1101, 1111, ("10M20N10M", "30M"))
    ),
    "votes": Library(
        pair("two_to_one", 5101, 5251)
        + pair("tie", 5211, 5251)
        + pair("one_each", 5101, 5401)
        + pair("one_mate_outside", 4801, 5101)
        + pair("strandless", 7011, 7101)
        + pair("strandless_reverse", 7101, 7011, reverse=(True, False))
    ),
    "orphans": Library(pair("a", 1011, 1101)[:1] + pair("b", 3011, 3101)[1:] + pair("c", 9011, 9101)[:1]),
    "half_mapped": Library(
        half_mapped("a", 1011)
        + half_mapped("b", 3011, mapped=READ_2, flag=REVERSE)
        + half_mapped("c", 1051, like_star=True, NH=1, HI=1)
    ),
    "chimeric": Library(
        pair("two_genes", 1011, 11, chrom=("chr1", "chr2"))
        + pair("one_gene", 1011, 11, chrom=("scaffold", "chr2"))
        + pair("same_strand", 1011, 1101, reverse=(False, False))
    ),
    "flags_that_do_not_matter": Library(
        read("a", 1011, flag=DUPLICATE) + read("b", 1011, flag=QC_FAIL) + read("c", 1011, mapq=0)
    ),
    "supplementary": Library(
        read("a", 1011, "10M10S", SA="chr1,3011,+,10H10M,60,0;")
        + read("a", 3011, "10H10M", flag=SUPPLEMENTARY, SA="chr1,1011,+,10M10S,60,0;")
        + pair("b", 3011, 3101, NH=1, SA=("chr2,11,+,10H10M,60,0;", None))
        + read("b", 11, "10H10M", chrom="chr2", flag=SUPPLEMENTARY | PAIRED | READ_1, mate=("chr1", 3101), NH=1)
        + read("primary_is_lost", 1011, "10H10M", flag=SUPPLEMENTARY)
    ),
    "single_and_paired": Library(read("a", 1011) + pair("b", 1011, 1101) + read("c", 3011) + unplaced("d")),
    "names_with_slash": Library(
        pair(("a/1", "a/2"), 1011, 1101) + _two_places(("b/1", "b/2"), {}, {}) + pair(("c/1", "c/2"), 3011, 3101)[1:]
    ),
    "names_with_dot": Library(
        pair(("run.1.1", "run.1.2"), 1011, 1101) + _two_places(("run.2.1", "run.2.2"), {}, {}, NH=2)
    ),
    "archive_names_single": Library(read("run.1", 1011) + read("run.2", 3011) + read("run.3", 1011)),
    "archive_names_paired": Library(pair("run.1", 1011, 1101) + pair("run.2", 3011, 3101)),
    "archive_names_at_one_place": Library(by_position(pair("run.1", 1011, 1101, AS=1) + pair("run.2", 1011, 1101))),
    "archive_names_crossed": Library(
        pair("run.1", 1011, 1101)[:1] + pair("run.2", 1011, 1101)[::-1] + pair("run.1", 1011, 1101)[1:]
    ),
    "archive_names_beside_dotted_mates": Library(
        read("run.1", 1011) + read("run.2", 3011) + pair(("run.3.1", "run.3.2"), 1011, 1101)
    ),
    "mates_aligned_as_single_reads": Library(read("a/1", 1011) + read("a/2", 1101)),
    "names_of_long_reads": Library(read("movie/1/ccs", 1011) + read("movie/2/ccs", 3011) + read("movie/3/ccs", 1011)),
    "names_that_repeat": Library(read("a", 1011, NH=1) + read("a", 3011, NH=1)),
    "multi_within_a_gene": Library(read("a", 1011, NH=2) + read("a", 1511, flag=SECONDARY, NH=2)),
    "multi_on_no_gene": Library(read("a", 1011, NH=2) + read("a", 9011, flag=SECONDARY, NH=2)),
    "multi_primaries_only": Library(read("a", 1011, NH=3) + read("b", 3011, flag=SECONDARY, NH=2)),
    "multi_without_nh": Library(_two_places("a", {}, {}) + read("b", 1011) + read("b", 5211, flag=SECONDARY)),
    "multi_told_apart_by_hi": Library(
        pair("a", 1191, 3191, ("10M100N10M", "20M"), NH=2, HI=1, AS=38)[:1]
        + pair("a", 1191, 3191, ("10M300N10M", "20M"), flag=SECONDARY, NH=2, HI=2, AS=30)[::-1]
        + pair("a", 1191, 3191, ("10M100N10M", "20M"), NH=2, HI=1, AS=38)[1:],
        "STAR",
    ),
    "multi_sharing_a_mate": Library(pair("a", 5211, 5101, NH=2) + pair("a", 5211, 5401, flag=SECONDARY, NH=2)),
    "multi_told_apart_by_the_secondary_flag": Library(
        pair("a", 1191, 3191, ("10M100N10M", "20M"), NH=2, AS=0)[:1]
        + pair("a", 1191, 3191, ("10M300N10M", "20M"), flag=SECONDARY, NH=2, AS=-6)[::-1]
        + pair("a", 1191, 3191, ("10M100N10M", "20M"), NH=2, AS=0)[1:],
        "hisat2",
    ),
    "multi_in_one_mate": Library(
        pair("a", 9011, 1101, NH=(1, 2))
        + pair("a", 9011, 3101, flag=SECONDARY, NH=(1, 2))[1:]
        + pair("b", 9011, 1101)
        + pair("b", 9011, 3101, flag=SECONDARY)[1:]
    ),
    "tags_of_every_width": Library(
        [read(f"r{n}", 1011, XX="NHi", AS=n, NM=abs(n))[0] for n in (-70_000, -200, -1, 200, 40_000, 70_000)]
        + read("many_places", 1011, NH=300)
    ),
    "lone_mate_outscores_pair": Library(
        pair("a", 1011, 1101, NH=2, AS=-12) + half_mapped("a", 3011, flag=SECONDARY, NH=2, AS=0)[:1], "hisat2"
    ),
    "scores_of_star": Library(_scores_apart(198, [(0, 0), (1, 1), (2, 2), (-2, -2)], NH=2), "STAR"),
    "scores_of_hisat2": Library(_scores_apart(0, [(0, 0), (3, 0), (2, 2), (0, 4)], NH=2), "hisat2"),
    "scores_of_bowtie2": Library(_scores_apart(-6, [(0, 3), (2, 2), (-4, 0), (-6, 6)]), "bowtie2"),
    "scores_of_bowtie2_local": Library(_scores_apart(40, [(4, 0), (2, 2), (2, 3), (8, 0)]), "bowtie2"),
    "scores_from_edits": Library(
        _two_places("tie", {"NM": (1, 0), "AS": 40}, {"NM": (0, 1), "AS": 10})
        + _two_places("one_edit", {"NM": 0}, {"NM": (0, 1)})
        + _two_places("one_clipped_base", {}, {"cigar": ("1S19M", "20M")}, NM=0)
        + _two_places("two_clipped_bases", {}, {"cigar": ("1S19M", "19M1H")}, NM=0),
        "bwa",
    ),
    "no_scores": Library(_two_places("a", {"mapq": 60}, {"mapq": 0, "cigar": "6S14M"}, NH=2)),
    "longer_than_a_block": Library(read("a", 1011) + read("long", 7101, "150000M") + read("b", 3011)),
    "cigar_too_long_for_bam": Library(read("long", 7001, "1M1D" * 35_000 + "1M") + read("b", 3011)),
}


def random_exons(rng):
    """Crowded genes, so that they overlap, nest and abut."""
    exons = []
    for number in range(rng.randint(8, 20)):
        chrom, strand, start = rng.choice(["chr1", "chr2"]), rng.choice("+++---."), rng.randint(1, 2500)
        for _ in range(rng.randint(1, 4)):
            length = rng.choice([1, 15, 60, 200])
            exons.append(Exon(f"g{number}", chrom, start, start + length - 1, strand))
            start += rng.choice([length // 2, length, length + 1, length + 40, length + 300])
    return [*exons, Exon("on_chr1", "chr1", 3001, 3200, "+"), Exon("on_chr2", "chr2", 3001, 3200, "-")]


def random_cigar(rng):
    cigar = f"{rng.randint(1, 40)}M"
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 12])):
        gap = rng.choice(["1I", "3I", "1D", "20D", "1X", "40N", "300N", f"{rng.randint(1, 500)}N"])
        cigar += f"{gap}{rng.randint(1, 25)}{rng.choice('MMM=')}"
    return rng.choice(["", "", "", "1S", "4S", "2H", "1H2S"]) + cigar + rng.choice(["", "", "", "1S", "7S", "3H"])


# What each aligner writes: its name, whether it has NH and HI, and the range of its AS.
DIALECTS = [
    ("STAR", True, True, (194, 198)),
    ("hisat2", True, False, (-6, 0)),
    ("bowtie2", False, False, (-6, 0)),
    ("bowtie2", False, False, (92, 100)),
    ("bwa", False, False, (50, 100)),
    (None, True, True, None),
]


def random_library(rng, exons, dialect, reads=250):
    """Every kind of read at once, in a random order and with a random strand and style of names."""
    forward_share, paired_share = rng.choice([0.02, 0.5, 0.7, 0.98]), rng.choice([0, 0.6, 1, 1])
    mark, records = rng.choice(["", "", "/", "."]), []
    for number in range(1, reads + 1):
        paired = rng.random() < paired_share
        for record in _random_read(rng, f"run.{number}", exons, dialect, paired, forward_share):
            suffix = f"{mark}{2 if record.flag & READ_2 else 1}" if paired and mark else ""
            records.append(record._replace(name=record.name + suffix))
    order = rng.choice([list, by_position, by_position, lambda records: rng.sample(records, len(records))])
    return Library(order(records), dialect[0])


def _random_read(rng, name, exons, dialect, paired, forward_share):
    aligner, has_nh, has_hi, scores = dialect
    if rng.random() < 0.05:
        return unplaced(name, paired=paired)
    places, records, taken = rng.choice([1, 1, 1, 1, 2, 2, 3, 6]), [], set()
    has_supplement = places == 1 and rng.random() < 0.08
    for place in range(places):
        exon = rng.choice(exons)
        chrom = "scaffold" if rng.random() < 0.005 else exon.chrom
        start = max(1, rng.randint(exon.start - 40, exon.stop + 10))
        while start in taken:  # Without HI, nothing could tell two placements at one position apart.
            start += 1
        taken.add(start)
        reverse = (exon.strand == "-") == (rng.random() < forward_share)
        flag = SECONDARY * (place > 0) | rng.choice([0] * 8 + [DUPLICATE, QC_FAIL])
        tags = {"NH": places if has_nh else None, "HI": place + 1 if has_hi else None, "mapq": rng.choice([0, 3, 255])}
        tags["SA"] = "chr1,1,+,10H10M,60,0;" if has_supplement else None
        if scores:
            first, second = rng.randint(*scores), rng.randint(*scores)
            tags |= {
                "AS": (first, first if aligner == "STAR" else second),
                "NM": (rng.randint(0, 2), rng.randint(0, 1)),
            }
        of_one = {key: _of(value, 0) for key, value in tags.items()} | {
            "chrom": chrom,
            "flag": flag | REVERSE * reverse,
        }
        if not paired:
            found = read(name, start, random_cigar(rng), **of_one)
        elif rng.random() < 0.1:
            found = half_mapped(name, start, random_cigar(rng), like_star=has_hi, **of_one)[: 1 if place else 2]
        else:
            found = pair(
                name,
                start,
                max(1, start + rng.choice([0, rng.randint(-30, 30), rng.randint(-300, 300)])),
                (random_cigar(rng), random_cigar(rng)),
                chrom=(chrom, chrom if rng.random() < 0.93 else rng.choice(["chr1", "chr2"])),
                flag=flag,
                reverse=(reverse, reverse == (rng.random() < 0.05)),
                **tags,
            )
            if rng.random() < 0.1:
                found = [rng.choice(found)]
        if has_supplement:
            found.append(found[0]._replace(flag=found[0].flag | SUPPLEMENTARY, start=rng.randint(1, 3000)))
        if places == 1 or rng.random() < 0.9:
            records += found
    return records


def random_study(seed):
    """Exons, and a library of each dialect."""
    rng = random.Random(seed)
    exons = random_exons(rng)
    return exons, [random_library(rng, exons, dialect) for dialect in DIALECTS]
