"""The annotation reader against a slow and obvious one, and against featureCounts, on real and random files."""

import gzip
import random
import re
import subprocess
import warnings
from collections import defaultdict
from urllib.parse import quote, unquote

import numpy as np
import pytest

from rnaduck.annotation import read_annotation, text

pytestmark = pytest.mark.filterwarnings("ignore::rnaduck.RnaduckWarning")

# Each file, with the warning that it deserves.
DIALECTS = {
    "ensembl105_chr1_head.gff3.gz": None,
    "ensembl107_chr21.gtf.gz": None,
    "ensembl56_yeast_SGD.gtf.gz": None,
    "flybase_dm3_chr2L_5M.gff3.gz": "left out",
    "gencode_head.gff3.gz": None,
    "gencode_head.gtf.gz": None,
    "refseq_GRCh38p13_subsample.gff3.gz": "left out",
    "refseq_RS_2023_03_excerpt.gff3.gz": None,
    "refseq_chr19_genes_only.gtf.gz": "whole span",
    "refseq_chrM.gff3.gz": None,
    "refseq_one_gene.gtf.gz": None,
    "stringtie_head.gtf.gz": "left out",
    "ucsc_hg19_refGene_chr21.gtf.gz": None,
    "ucsc_tablebrowser_small.gtf.gz": "are transcripts",
}


def obvious_exons(content, is_gff3, kind="exon"):
    """(gene, gene's name, transcript, chrom, start, stop, strand) for each exon of each transcript."""
    lines = [line.split("\t") for line in content.splitlines() if line and not line.startswith("#")]
    pattern = r"([^;=]+)=([^;]*)" if is_gff3 else r'(\w+) "([^"]*)"'
    features = [(cells, dict(re.findall(pattern, cells[8]))) for cells in lines if is_gff3 or cells[2] == kind]
    by_id = {attributes.get("ID"): attributes for _, attributes in features}
    found = []
    for cells, attributes in features:
        if cells[2] != kind:
            continue
        place = (cells[0], int(cells[3]), int(cells[4]), cells[6])
        if not is_gff3:
            name = attributes.get("gene_name") or attributes.get("gene") or attributes.get("ref_gene_name")
            found.append((attributes["gene_id"], name, attributes["transcript_id"] or attributes["gene_id"], *place))
            continue
        for parent in attributes["Parent"].split(","):
            gene = transcript = by_id[parent]
            while "Parent" in gene:
                gene = by_id[gene["Parent"]]
            name = gene.get("gene_name") or gene.get("Name")
            ids = (gene.get("gene_id", gene["ID"]), name, transcript.get("transcript_id", parent))
            found.append((*(value and unquote(value) for value in ids), *place))
    return found


def obvious_length(places):
    length, reach = 0, {}
    for chrom, start, stop, strand in sorted(places):
        covered = reach.get((chrom, strand), 0)
        length += max(0, stop - max(covered, start - 1))
        reach[chrom, strand] = max(covered, stop)
    return length


def check(path, expected, **options):
    annotation = read_annotation(path, **options)
    genes, transcripts = annotation.genes.to_pylist(), annotation.transcripts.to_pylist()
    assert [
        (
            genes[exon["gene_key"]]["gene_id"],
            transcripts[exon["transcript_key"]]["transcript_id"],
            *(exon[column] for column in ("chrom", "start", "stop", "strand")),
        )
        for exon in annotation.exons.to_pylist()
    ] == [(gene, *rest) for gene, _, *rest in expected]

    of_gene, of_transcript, names = defaultdict(list), defaultdict(list), {}
    for gene, name, transcript, *place in expected:
        of_gene[gene].append(tuple(place))
        of_transcript[gene, transcript].append(tuple(place))
        names[gene] = names.get(gene) or name
    assert [(gene["gene_id"], gene["gene_name"]) for gene in genes] == list(names.items())
    for table, groups in ((genes, of_gene), (transcripts, of_transcript)):
        for found, places in zip(table, groups.values(), strict=True):
            _, starts, stops, _ = zip(*(place for place in places if place[0] == places[0][0]), strict=True)
            extent = (places[0][0], min(starts), max(stops), obvious_length(places))
            assert (found["chrom"], found["start"], found["stop"], found["length"]) == extent

    brief = read_annotation(path, details=False, **options)
    assert brief.genes == annotation.genes.select(brief.genes.column_names)


@pytest.mark.parametrize("name", DIALECTS)
def test_real_dialects(data, name):
    path = data / "reads" / "annotation_dialects" / name
    content = gzip.decompress(path.read_bytes()).decode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        check(path, obvious_exons(content, ".gff3" in name, "gene" if "genes_only" in name else "exon"))
    messages = {str(warning.message) for warning in caught}
    assert [DIALECTS[name] in message for message in messages] == [True] * bool(DIALECTS[name])


def test_the_human_annotation_as_featurecounts_reads_it(data, peer, tmp_path):
    path = data / "reads" / "ensembl75_human" / "Homo_sapiens.GRCh37.75.chr.gtf.gz"
    (tmp_path / "read.sam").write_text("@SQ\tSN:1\tLN:1000\nr\t0\t1\t10\t60\t10M\t*\t0\t0\t*\t*\n")
    command = [peer("featureCounts"), "-a", path, "-o", "out", "--extraAttributes", "gene_name", "read.sam"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    lines = [line.split("\t") for line in (tmp_path / "out").read_text().splitlines()[2:]]

    annotation = read_annotation(path)
    assert len(annotation.transcripts) == 196_354
    columns = (annotation.genes[column].to_pylist() for column in ("gene_id", "chrom", "strand", "length", "gene_name"))
    assert list(zip(*columns, strict=True)) == [
        (gene, chroms.partition(";")[0], strands[0], int(length), name)
        for gene, chroms, _, _, strands, length, name, _ in lines
    ]
    keys = np.repeat(np.arange(len(lines)), [line[2].count(";") + 1 for line in lines])
    theirs = [keys, *(np.array(";".join(line[field] for line in lines).split(";"), int) for field in (2, 3))]
    ours = [annotation.exons[column].to_numpy() for column in ("gene_key", "start", "stop")]
    assert np.array_equal(*(np.array(exons)[:, np.lexsort(exons)] for exons in (ours, theirs)))


def random_annotation(generator, is_gff3):
    """Ids that resemble each other, attributes in any order, and rows in order or not."""

    def line(kind, **attributes):
        start, pairs = generator.randint(1, 500), list(attributes.items())
        pairs += [
            (f"note{index}", generator.choice(["a", "a;b", "gene_id"])) for index in range(generator.randint(0, 2))
        ]
        if generator.random() < 0.3:
            generator.shuffle(pairs)
        cells = [generator.choice("XXXXY"), ".", kind, start, start + generator.randint(0, 99), "."]
        written = (f"{key}={quote(value)}" if is_gff3 else f'{key} "{value}"' for key, value in pairs)
        return "\t".join(map(str, [*cells, generator.choice("+++-."), ".", ";".join(written)])).replace("%7C", ",")

    lines = []
    for index in range(generator.randint(1, 60)):
        gene = generator.choice(["g", "g%25;", "ENSG000000", "é," * 40]) + str(index)
        names = [f"{gene}.{number}" for number in range(generator.randint(1, 3))]
        lines.append(line("gene", ID=gene, Name=gene) if is_gff3 else line("gene", gene_id=gene))
        for name in names:
            links = {"gene_id": gene, "transcript_id": name}
            lines.append(line("mRNA", ID=name, Parent=gene) if is_gff3 else line("transcript", **links))
            for kind in ["exon", *generator.choices(["exon", "CDS", "start_codon"], k=generator.randint(0, 5))]:
                parents = "|".join(dict.fromkeys([name, generator.choice(names)]))
                lines.append(line(kind, Parent=parents) if is_gff3 else line(kind, **links))
    if generator.random() < 0.5:
        generator.shuffle(lines)
    return generator.choice(["\n", "\r\n"]).join(lines)


@pytest.mark.parametrize("seed", range(40))
def test_random_annotations_with_any_block_size_and_threads(seed, tmp_path, monkeypatch):
    generator, is_gff3 = random.Random(seed), seed % 2 == 1
    content, path = random_annotation(generator, is_gff3), tmp_path / "genes"
    path.write_bytes(content.encode())
    monkeypatch.setattr(text, "BLOCK", generator.choice([61, 1000, text.BLOCK]))
    check(path, obvious_exons(content, is_gff3), threads=generator.choice([1, 2]))
