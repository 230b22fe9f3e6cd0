"""The quality figures from their definitions, on top of `twin`'s reading of the alignments."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest

from tests import twin
from tests.inputs import Exon


@dataclass
class Quality:
    """One sample. Zeros are left out."""

    regions: dict = field(default_factory=dict)  # gene: exon, body, extended
    distribution: Counter = field(default_factory=Counter)
    lengths: Counter = field(default_factory=Counter)  # paired, length: fragments
    tins: dict = field(default_factory=dict)
    curve: list = field(default_factory=lambda: [0] * 100)


def bodies_of(exons):
    """The spans of the genes, and the same with the gaps to their left."""
    own, order = defaultdict(list), {gene: n for n, gene in enumerate(dict.fromkeys(exon.gene for exon in exons))}
    for exon in exons:
        own[exon.gene, exon.chrom, exon.strand].append(exon)
    bodies = [
        Exon(gene, chrom, min(exon.start for exon in some), max(exon.stop for exon in some), strand)
        for (gene, chrom, strand), some in own.items()
    ]
    extended, furthest = [], Counter()
    for body in sorted(bodies, key=lambda body: (body.start, body.stop, order[body.gene])):
        extended.append(body._replace(start=min(body.start, furthest[body.chrom] + 1)))
        furthest[body.chrom] = max(furthest[body.chrom], body.stop)
    return bodies, extended


def genes_at(features, chrom, base):
    return {(one.gene, one.strand) for one in features if one.chrom == chrom and one.start <= base <= one.stop}


def length_of(mates, base, exons):
    """None unless the 1,000 bases from the first lie in the same genes' exons, and hold the unspliced fragment."""
    first, last = mates[0], mates[-1]
    if len(mates) != 1 + first.is_paired or first.reference_name != last.reference_name:
        return None
    length = base - last.reference_start if first.is_reverse else last.reference_end - base + 1
    if not 0 < length <= 1000 or any("N" in mate.cigarstring for mate in mates):
        return None
    genes = genes_at(exons, first.reference_name, base)
    ahead = range(base, base - 1000, -1) if first.is_reverse else range(base, base + 1000)
    return length if all(genes_at(exons, first.reference_name, other) == genes for other in ahead) else None


def tin_of(depths, exons):
    """`depths` has each base of the gene's exons, in the order of the genome."""
    bases = sorted({base for exon in exons for base in range(exon.start, exon.stop + 1)})
    values = list(depths.values())
    rises = [base for base, now, before in zip(depths, values, [0, *values], strict=False) if now > before]
    if sum(bases[0] <= base <= bases[-1] for base in rises) <= 10:
        return 0
    ends = {base for base in bases if base - 1 not in bases or base + 1 not in bases}
    sampled = [depths[base] for base in ends | {*bases[:: max(len(bases) // 100, 1)]}]
    shares = [depth / sum(sampled) for depth in sampled if depth]
    evenness = math.exp(-sum(share * math.log(share) for share in shares)) if shares else 0
    return 100 * evenness / (len(sampled) + 2 * (len(bases) <= 100))


def expected(paths, exons, transcripts):
    """`transcripts` has the exons of each."""
    tables, quality = twin.expected(paths, exons), Quality()
    bodies, extended = bodies_of(exons)
    counts = [(twin.Genes(regions), Counter()) for regions in (exons, bodies, extended)]
    for path, (strand, *_) in zip(paths, tables.strands, strict=True):
        for fragment in twin.sort_out(twin.records_of(path), lambda *_: None)[0]:
            if fragment.is_multi:
                continue
            for genes, totals in counts:
                winners = genes.winners(fragment.placements[0], strand)
                totals.update(winners if len(winners) == 1 else [])
            mates = sorted(twin.mapped(fragment.placements[0]), key=twin.mate_number)
            place = mates[0].reference_name, (max if mates[0].is_reverse else min)(twin.covered(mates[0]))
            region = "exon" if genes_at(exons, *place) else "intron" if genes_at(bodies, *place) else "intergenic"
            quality.distribution[region] += 1
            if region == "exon" and (length := length_of(mates, place[1], exons)):
                quality.lengths[mates[0].is_paired, length] += 1
    quality.distribution += {status: tables.summary.get(status, [0])[0] for status in ("multi_mapping", "unmapped")}
    quality.regions = {gene: tuple(totals[gene] for _, totals in counts) for _, some in counts for gene in some}
    for name, own in transcripts.items():
        if runs := tables.coverage.get(own[0].gene):
            along = [depth for start, stop, depth in runs for _ in range(start, stop + 1)]
            depths = dict(sorted(zip((base for _, base in counts[0][0].bases(own[0].gene)), along, strict=True)))
            if tin := tin_of(depths, own):
                quality.tins[name] = pytest.approx(tin)
            bases = sorted({base for exon in own for base in range(exon.start, exon.stop + 1)})
            for step in range(1, 101) if len(bases) >= 100 else []:
                depth = depths[bases[math.floor((len(bases) - 1) * step / 100 + 0.5)]]
                quality.curve[100 - step if own[0].strand == "-" else step - 1] += depth
    return quality


def stored(study, sample):
    def rows(columns, relation, ending=""):
        return study.sql(f"SELECT {columns} FROM {relation} WHERE sample_id = '{sample}' {ending}").fetchall()

    return Quality(
        dict(rows("gene_id, (exon, body, extended)", "region_counts", "AND exon + body + extended > 0")),
        Counter(dict(rows("region, fragments", "read_distribution", "AND fragments > 0"))),
        Counter(dict(rows("(paired, length), fragments", "fragment_lengths"))),
        dict(rows("transcript_id, tin", "tin()", "AND tin > 0")),
        [depth for (depth,) in rows("depth", "gene_body_coverage", "ORDER BY percentile")],
    )
