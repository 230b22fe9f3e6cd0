"""The simulator, held to the SAM specification, to its own truth tables, and to real counters and aligners."""

import dataclasses
import gzip
import subprocess
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pysam
import pytest
from click.testing import CliRunner

from rnaduck import RnaduckError, RnaduckWarning
from rnaduck.cli.simulate import command
from rnaduck.simulator import Settings, genome, library, simulate

SMALL = {"genes": 120, "samples": 1, "fragments": 4000}
LAYOUTS = {
    "paired": {},
    "unsorted": {"sort": False, "strand": "forward", "seed": 2},
    "single": {"paired": False, "strand": "none", "read_length": 51, "seed": 3},
    "adapters": {"read_length": 151, "fragment_length": 140, "seed": 4},
    "shortest": {"read_length": 20, "seed": 5},
}


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request, tmp_path_factory):
    options = SMALL | LAYOUTS[request.param]
    return simulate(tmp_path_factory.mktemp(request.param), **options), Settings(**options)


def records(study):
    with pysam.AlignmentFile(study.reads["control_1"][0]) as file:
        return list(file)


def by_name(reads):
    groups = defaultdict(list)
    for read in reads:
        groups[read.query_name].append(read)
    return groups


def origins(study):
    return pd.read_parquet(study.origins["control_1"]).set_index("read_name")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run(*arguments):
    return subprocess.run([str(argument) for argument in arguments], check=True, capture_output=True, text=True).stdout


def assert_edit_distances(study):
    with pysam.FastxFile(str(study.fasta)) as file:
        contigs = {contig.name: contig.sequence.upper() for contig in file}
    for read in (read for read in records(study) if read.is_mapped):
        reference, bases = contigs[read.reference_name], read.query_sequence
        wrong = sum(bases[at] != reference[position] for at, position in read.get_aligned_pairs(matches_only=True))
        assert read.get_tag("NM") == wrong + sum(read.get_cigar_stats()[0][1:3])


def test_records_agree_with_the_genome(layout):
    assert_edit_distances(layout[0])


def test_records_follow_the_specification(layout, tmp_path):
    study, settings = layout
    reads = records(study)
    assert len(reads) == study.records["control_1"]
    # htslib works out bins and sizes anew when it parses text.
    with pysam.AlignmentFile(study.reads["control_1"][0]) as file:
        with pysam.AlignmentFile(tmp_path / "twin.bam", "wb", template=file) as twin:
            for read in reads:
                twin.write(pysam.AlignedSegment.fromstring(read.to_string(), file.header))
        assert (file.header["HD"]["SO"] == "coordinate") == settings.sort
    if settings.mates * settings.read_length < 256:  # above that, htslib picks another type for AS
        ours, theirs = study.reads["control_1"][0].read_bytes(), (tmp_path / "twin.bam").read_bytes()
        assert gzip.decompress(ours) == gzip.decompress(theirs)
    places = [(read.reference_id % 2**32, read.reference_start) for read in reads]
    assert (places == sorted(places)) == settings.sort
    assert all(read.infer_read_length() == settings.read_length for read in reads if read.is_mapped)


def test_tags_describe_the_placements(layout):
    study, settings = layout
    groups = by_name(records(study))
    assert len(groups) == settings.fragments
    for reads in groups.values():
        first = [read for read in reads if not read.is_read2]
        assert sum(not read.is_secondary for read in reads) == settings.mates
        assert len({(read.get_forward_sequence(), bytes(read.get_forward_qualities())) for read in first}) == 1
        if first[0].is_mapped:
            assert sorted(read.get_tag("HI") for read in first) == list(range(1, len(first) + 1))
            mapq = {1: 255, 2: 3, 3: 1, 4: 1}.get(len(first), 0)
            assert {(read.get_tag("NH"), read.mapping_quality) for read in first} == {(len(first), mapq)}
            best = next(read.get_tag("AS") for read in first if not read.is_secondary)
            assert all(best - 2 <= read.get_tag("AS") <= best for read in first)
    multimapped = np.mean([len(reads) > settings.mates for reads in groups.values()])
    assert multimapped == pytest.approx(0.15, abs=0.04)


def test_mates_point_at_each_other(tmp_path):
    placements = defaultdict(list)
    for read in records(simulate(tmp_path, **SMALL, fragment_length=150)):
        placements[read.query_name, read.get_tag("HI") if read.is_secondary else 1].append(read)
    seen = Counter()
    for pair in placements.values():
        assert sorted(read.is_read1 for read in pair) == [False, True]
        for read, mate in (pair, pair[::-1]):
            assert (read.next_reference_id, read.next_reference_start) == (mate.reference_id, mate.reference_start)
            assert (read.mate_is_reverse, read.mate_is_mapped) == (mate.is_reverse, mate.is_mapped)
            assert read.is_proper_pair == (read.is_mapped and mate.is_mapped)
            assert read.template_length == -mate.template_length
            seen.update(set(read.cigarstring or ""))
        left, right = sorted(pair, key=lambda read: (read.reference_start, read.is_reverse))
        extent = max(left.reference_end, right.reference_end) - left.reference_start if left.is_proper_pair else 0
        assert left.template_length == extent
        seen[left.is_mapped + right.is_mapped] += 1
    assert all(seen[kind] for kind in (*"MIDNS", 0, 1, 2))


def test_origins_match_the_records_and_the_counts(layout):
    study, settings = layout
    table, groups = origins(study), by_name(records(study))
    found, sense = [], []
    for origin in table.itertuples():
        placements = defaultdict(list)
        for read in (read for read in groups[origin.Index] if read.is_mapped):
            placements[read.get_tag("HI")].append(read)
        assert len(placements) == origin.placements
        assert (not placements) == (origin.source == "foreign")
        for reads in placements.values():
            start, stop = min(read.reference_start for read in reads) + 1, max(read.reference_end for read in reads)
            if (reads[0].reference_name, start, stop) == (origin.chrom, origin.start, origin.stop):
                found.append(origin.Index)
                sense.append(reads[0].is_reverse ^ reads[0].is_read2 == (origin.strand == "-"))
    # A few errors can make a copy fit better than the origin.
    assert len(set(found)) > 0.999 * (table.placements > 0).sum()
    assert np.mean(sense) == pytest.approx({"none": 0.5, "forward": 1, "reverse": 0}[settings.strand], abs=0.03)

    counts = pd.read_csv(study.true_counts, index_col="gene_id")
    for column, rows in {
        "count": "source == 'transcript'",
        "unique_count": "source == 'transcript' and placements == 1",
        "intronic_count": "source == 'intron'",
    }.items():
        assert Counter(counts[column].to_dict()) == Counter(table.query(rows).gene_id)


def test_featurecounts_recovers_the_unique_counts(layout, peer, tmp_path):
    study, settings = layout
    options = ["-O", "-s", ["none", "forward", "reverse"].index(settings.strand)]
    options += ["-p", "--countReadPairs"] if settings.paired else []
    run(peer("featureCounts"), *options, "-a", study.annotation, "-o", tmp_path / "out", study.reads["control_1"][0])
    counted = pd.read_csv(tmp_path / "out", sep="\t", comment="#", index_col=0).iloc[:, -1]
    true = pd.read_csv(study.true_counts, index_col="gene_id").unique_count
    if settings.strand == "none":  # overlapping genes then get each other's reads
        assert (counted >= true).all()
        assert (counted == true).mean() > 0.9
    else:
        assert counted.to_dict() == true.to_dict()


def test_a_real_aligner_finds_the_origins(peer, tmp_path):
    study = simulate(tmp_path, **SMALL, format="fastq")
    first, second = study.reads["control_1"]
    run(peer("hisat2-build"), study.fasta, tmp_path / "index")
    run(peer("hisat2"), "-k", 10, "-x", tmp_path / "index", "-1", first, "-2", second, "-S", tmp_path / "out.sam")
    with pysam.AlignmentFile(tmp_path / "out.sam") as file:
        groups = by_name(read for read in file if read.is_mapped)
    table = origins(study)
    table["found"] = [
        any(read.reference_name == row.chrom and read.get_overlap(int(row.start) - 1, int(row.stop)) for read in reads)
        for row, reads in zip(table.itertuples(), (groups[name] for name in table.index), strict=True)
    ]
    assert table.query("placements == 1").found.mean() > 0.98
    assert not any(groups[name] for name in table.query("source == 'foreign'").index)
    repeated = {name for name, reads in groups.items() if len(reads) > 2}
    assert np.mean([name in repeated for name in table.query("placements > 1").index]) > 0.4


def test_every_format_holds_the_same_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "_BATCH_BASES", 70_000)
    ordered = records(simulate(tmp_path / "sorted", **SMALL))
    unordered = records(simulate(tmp_path / "unsorted", **SMALL, sort=False))
    unordered.sort(key=lambda read: (read.reference_id % 2**32, read.reference_start))
    assert [read.reference_start for read in ordered] == [read.reference_start for read in unordered]
    assert sorted(read.to_string() for read in ordered) == sorted(read.to_string() for read in unordered)
    for mate, path in enumerate(simulate(tmp_path / "fastq", **SMALL, format="fastq").reads["control_1"]):
        with pysam.FastxFile(str(path)) as file:
            raw = {entry.name: (entry.sequence, list(entry.get_quality_array())) for entry in file}
        assert raw == {
            read.query_name: (read.get_forward_sequence(), list(read.get_forward_qualities()))
            for read in ordered
            if read.is_read2 == mate
        }


@pytest.mark.parametrize("options", [{}, {"sort": False}, {"format": "fastq"}])
def test_the_seed_decides_the_bytes_and_threads_do_not(tmp_path, monkeypatch, options):
    monkeypatch.setattr(library, "_BATCH_BASES", 70_000)
    one, three, other = (
        contents(simulate(tmp_path / f"{seed}_{threads}", **SMALL, **options, seed=seed, threads=threads).directory)
        for seed, threads in ((1, 1), (1, 3), (2, 3))
    )
    assert one == three
    assert [name for name in one if one[name] == other[name]] == ["samples.csv"]


def test_errors_happen_as_often_as_qualities_say(tmp_path):
    study = simulate(tmp_path, **SMALL | {"fragments": 10_000}, multimapped=0)
    calls, errors = Counter(), Counter()
    with pysam.FastaFile(str(study.fasta)) as fasta:
        for read in (read for read in records(study) if read.cigarstring == "100M"):
            reference = fasta.fetch(read.reference_name, read.reference_start, read.reference_end)
            calls.update(read.query_qualities)
            bases = zip(read.query_qualities, read.query_sequence, reference, strict=True)
            errors.update(score for score, called, true in bases if called != true)
    assert len(calls) > 5
    for score in calls:
        expected = calls[score] * 10 ** (-score / 10)
        assert abs(errors[score] - expected) < 4 * np.sqrt(expected)


def test_counts_are_negative_binomial_around_the_true_changes(tmp_path):
    options = {"genes": 200, "samples": 20, "fragments": 20_000, "read_length": 20, "paired": False}
    study = simulate(tmp_path, **options, dispersion=0.1, origins=False)
    counts = pd.read_csv(study.true_counts).pivot(index="gene_id", columns="sample_id", values="count")
    genes = pd.read_csv(study.true_genes, index_col="gene_id")
    assert counts[genes.share == 0].to_numpy().sum() == 0
    assert (genes.log2fc != 0).sum() == round(0.1 * (genes.share > 0).sum())

    genes = genes[genes.share > 0.002]
    control, treated = (counts.loc[genes.index].filter(like=condition) for condition in ("control", "treated"))
    mean = control.mean(axis=1)
    assert np.corrcoef(mean, genes.share)[0, 1] > 0.97
    assert ((control.var(axis=1) - mean) / mean**2 / genes.dispersion).mean() == pytest.approx(1, abs=0.2)
    assert np.polyfit(genes.log2fc, np.log2(treated.mean(axis=1) / mean), 1)[0] == pytest.approx(1, abs=0.15)


def test_shared_reads_stay_within_a_family(tmp_path):
    study = simulate(tmp_path, **SMALL | {"genes": 400})
    members = pd.read_csv(study.true_families)
    assert set(members.role) == {"parent", "paralog", "pseudogene", "unannotated"}
    family_of = members.dropna().set_index("gene_id").family
    groups, inferior = by_name(records(study)), []
    for name, gene in origins(study).query("placements > 1").gene_id.items():
        loci = members.loc[members.family == family_of[gene], ["chrom", "start", "stop"]].to_numpy()
        for read in groups[name]:
            assert any(chrom == read.reference_name and read.get_overlap(start, stop) for chrom, start, stop in loci)
        inferior.append(len({read.get_tag("AS") for read in groups[name]}) > 1)
    assert 0.1 < np.mean(inferior) < 0.7


def test_a_large_genome_is_consistent_without_being_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(genome, "_MOST_MADE_BASES", 2**19)
    study = simulate(tmp_path, **SMALL)
    assert study.fasta is None
    assert not (tmp_path / "genome.fa").exists()
    piles = defaultdict(set)
    for read in (read for read in records(study) if read.is_mapped and read.get_tag("NM") == 0):
        bases = read.query_sequence
        for at, position in read.get_aligned_pairs(matches_only=True):
            piles[read.reference_id, position].add(bases[at])
    assert {len(bases) for bases in piles.values()} == {1}


def test_a_real_genome_is_used_as_it_is(data, tmp_path):
    folder = data / "reads" / "airway_chr1_10M"
    study = simulate(tmp_path, **SMALL, annotation=folder / "genes.gtf.gz", fasta=folder / "genome.fa.gz")
    assert study.fasta == folder / "genome.fa.gz"
    assert pd.read_csv(study.true_families).empty
    assert_edit_distances(study)


def tiny_reference(folder, exons, fasta):
    lines = (
        f'{chrom}\t.\texon\t{start}\t{stop}\t.\t-\t.\tgene_id "g"; transcript_id "t";\n' for chrom, start, stop in exons
    )
    (folder / "in.gtf").write_text("".join(lines))
    (folder / "in.fa").write_text(fasta)
    return {"annotation": folder / "in.gtf", "fasta": folder / "in.fa", "samples": 1, "fragments": 500}


@pytest.mark.parametrize(
    "exons",
    [
        [(1, 400)],
        [(1, 60)],
        [(200, 400), (1, 100), (101, 120), (90, 110)],
        [(start, start) for start in range(1, 400, 2)],
    ],
)
def test_awkward_gene_models(tmp_path, exons):
    options = tiny_reference(
        tmp_path, [("c", *exon) for exon in exons], ">c first\r\n" + "acgtNRGGATCCAGTTTACA\r\n" * 20
    )
    study = simulate(tmp_path / "out", **options)
    assert_edit_distances(study)
    assert pd.read_csv(study.true_counts)["count"].sum() > 450


@pytest.mark.parametrize(
    ("exon", "fasta", "message"),
    [
        (("1", 1, 100), ">chr1\n" + "A" * 100, "share no contig"),
        (("c", 1, 101), ">c\n" + "A" * 100, "c:101, past the end"),
        (("c", 1, 30), ">c\n" + "A" * 100, "no transcript of 50 bases"),
        (("c", 1, 100), "", "no FASTA sequence"),
        (("c", 1, 100), ">c\nA\n>c\nA\n", "same name"),
    ],
)
def test_a_bad_reference_is_named_and_leaves_nothing(tmp_path, exon, fasta, message):
    with pytest.raises(RnaduckError, match=message):
        simulate(tmp_path / "out", **tiny_reference(tmp_path, [exon], fasta))
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize(
    "options",
    [
        {"samples": 0},
        {"fragments": 1e4},
        {"seed": -1},
        {"changed": float("nan")},
        {"identity": (1.0, 0.9)},
        {"strand": "yes"},
        {"threads": 0},
        {"fasta": "genome.fa"},
    ],
)
def test_a_bad_setting_is_named(tmp_path, options):
    with pytest.raises(RnaduckError, match=f"(?i){next(iter(options))}"):
        simulate(tmp_path, **options)


@pytest.mark.parametrize("name", ["absent.fa", ".", "cut.fa.gz"])
def test_an_unreadable_genome_is_named(tmp_path, name):
    bases = "".join(np.random.default_rng(1).choice(list("ACGT"), 100_000))
    (tmp_path / "cut.fa.gz").write_bytes(gzip.compress(f">c\n{bases}\n".encode())[:-1000])
    options = tiny_reference(tmp_path, [("c", 1, 100)], "") | {"fasta": tmp_path / name}
    with pytest.raises(RnaduckError, match="as FASTA"):
        simulate(tmp_path / "out", **options)


def test_a_multimapped_share_out_of_reach_is_reported(tmp_path):
    with pytest.warns(RnaduckWarning, match="About 0% of fragments"):
        simulate(tmp_path, **SMALL, identity=(0.7, 0.7))


def test_files_are_replaced_only_when_asked(tmp_path):
    mine = {"genes.gtf": b"mine", "notes.txt": b"mine"}
    for name, text in mine.items():
        (tmp_path / name).write_bytes(text)
    with pytest.raises(RnaduckError, match=r"already holds genes\.gtf"):
        simulate(tmp_path, **SMALL)
    assert contents(tmp_path) == mine
    simulate(tmp_path, **SMALL, overwrite=True)
    assert [name for name, text in contents(tmp_path).items() if text == b"mine"] == ["notes.txt"]


def test_the_command_has_every_setting_with_its_default():
    parsed = command.make_context("simulate", ["folder"]).params
    assert dataclasses.asdict(Settings()).items() <= parsed.items()


def test_the_command_writes_a_sample_sheet(tmp_path):
    result = CliRunner().invoke(command, [str(tmp_path), "--samples", "3", "--fragments", "1", "--single"])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "samples.csv").read_text().splitlines() == [
        "sample,bam,condition",
        "control_1,control_1.bam,control",
        "control_2,control_2.bam,control",
        "treated_1,treated_1.bam,treated",
    ]
