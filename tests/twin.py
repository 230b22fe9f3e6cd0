"""A slow and obvious reading of alignments with pysam, written from the definitions and sharing no code with rnaduck.

`expected` computes a sample's tables, and `stored` fetches the same from a study.
"""

import functools
import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

import pysam

NO_GENE = None


@dataclass
class Tables:
    """One sample. Genes without fragments are left out."""

    strands: list = field(default_factory=list)  # of each library: strand, forward fragments, reverse fragments
    totals: list = field(default_factory=list)  # of each library: records, mapped, secondary, supplementary, paired
    counts: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)  # status: fragments, placements, records
    trapezoids: dict = field(default_factory=dict)  # gene: a, b, c, d, centroid
    coverage: dict = field(default_factory=dict)  # gene: runs of start, stop, depth
    bins: Counter = field(default_factory=Counter)  # gene, chrom, start, stop: count
    junctions: Counter = field(default_factory=Counter)  # chrom, start, stop: count
    reads: Counter = field(default_factory=Counter)  # the rows of `alignments`, grouped by read


def records_of(path, **options):
    with pysam.AlignmentFile(path, check_sq=False, **options) as file:
        return list(file.fetch(until_eof=True))


def aligner_of(path):
    with pysam.AlignmentFile(path) as file:
        names = [program.get("PN", program["ID"]).lower() for program in file.header.to_dict().get("PG", [])]
    return next((name for name in names if name in ("star", "hisat2", "bowtie2")), None)


def tag(record, name, default=None):
    return record.get_tag(name) if record.has_tag(name) else default


def mate_number(record):
    return 2 if record.is_paired and record.is_read2 else 1


def naming(records):
    """The name of a record's fragment. A last .1 or .2 marks the mate only if it does so throughout the file."""
    dotted = all(record.query_name.endswith(f".{mate_number(record)}") for record in records if record.is_paired)
    suffix = re.compile(r"[/.][12]$" if dotted else r"/[12]$")
    return lambda record: suffix.sub("", record.query_name) if record.is_paired else record.query_name


def are_mates(one, other):
    """An unmapped mate has no place of its own, so its HI says nothing."""
    return (
        one.is_paired
        and other.is_paired
        and mate_number(one) != mate_number(other)
        and (one.next_reference_id, one.next_reference_start) == (other.reference_id, other.reference_start)
        and (other.next_reference_id, other.next_reference_start) == (one.reference_id, one.reference_start)
        and (tag(one, "HI") == tag(other, "HI") or one.is_unmapped or other.is_unmapped)
    )


def placements_of(records):
    """The records of one name, as lists of one record or two mates. Given a choice, primary records go together."""
    placements = []
    for record in records:
        if partners := [found for found in placements if len(found) == 1 and are_mates(found[0], record)]:
            alike = [found for found in partners if found[0].is_secondary == record.is_secondary]
            (alike or partners)[0].append(record)
        else:
            placements.append([record])
    return placements


def mapped(placement):
    return [record for record in placement if not record.is_unmapped]


def nh_of(placement):
    return max(tag(record, "NH", 0) for record in mapped(placement))


@dataclass
class Fragment:
    placements: list
    is_multi: bool = False
    found: int = 1  # how often its records place it, where NH does not say
    supplements: list = field(default_factory=list)


def fragments_of(placements):
    """The mapped placements of one name, as fragments."""
    labelled, certain, doubtful = [], [], []
    for placement in placements:
        is_primary = not any(record.is_secondary for record in placement)
        nh = nh_of(placement)
        (labelled if nh > 1 else certain if nh == 1 and is_primary else doubtful).append(placement)
    found = max(Counter(mate_number(record) for one in doubtful for record in mapped(one)).values(), default=1)
    unique, multi = (certain, labelled + doubtful) if found > 1 else (certain + doubtful, labelled)
    return [Fragment([placement]) for placement in unique] + ([Fragment(multi, True, found)] if multi else [])


def covered(record):
    """Positions from 1 under M, = and X."""
    return {position + 1 for position in record.get_reference_positions()}


def introns(record):
    position = record.reference_start + 1
    for operation, length in record.cigartuples:
        if operation == pysam.CREF_SKIP:
            yield record.reference_name, position, position + length - 1
        if operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP, pysam.CEQUAL, pysam.CDIFF):
            position += length


class Genes:
    def __init__(self, exons):
        self._exons, self._near = defaultdict(list), defaultdict(list)
        for exon in exons:
            self._exons[exon.gene].append(exon)
            for kilobase in range(exon.start // 1000, exon.stop // 1000 + 1):
                self._near[exon.chrom, kilobase].append(exon)

    def touched(self, record):
        """Each gene that the record touches, and whether in its sense (None for a gene without a strand)."""
        strand = "-" if record.is_reverse != (mate_number(record) == 2) else "+"
        return {
            (exon.gene, None if exon.strand == "." else exon.strand == strand)
            for before, last in record.get_blocks()
            for kilobase in range((before + 1) // 1000, last // 1000 + 1)
            for exon in self._near[record.reference_name, kilobase]
            if exon.start <= last and before < exon.stop
        }

    def winners(self, placement, strand):
        allowed = {"none": (True, False, None), "forward": (True, None), "reverse": (False, None)}[strand]
        votes = Counter()
        for record in mapped(placement):
            votes.update({gene for gene, sense in self.touched(record) if sense in allowed})
        return [gene for gene in votes if votes[gene] == max(votes.values())]

    @functools.cache  # noqa: B019
    def bins(self, gene):
        """The bin of each exonic base: the exons are cut wherever one starts or stops."""
        exons, bins = self._exons[gene], {}
        for exon in exons:
            cuts = {cut for other in exons for cut in (other.start, other.stop + 1) if other.chrom == exon.chrom}
            for start, end in itertools.pairwise(sorted(cut for cut in cuts if exon.start <= cut <= exon.stop + 1)):
                bins |= {(exon.chrom, base): (gene, exon.chrom, start, end - 1) for base in range(start, end)}
        return bins

    def bases(self, gene):
        """From the 5' end along the union of the exons."""
        exons = self._exons[gene]
        union = {(exon.chrom, position) for exon in exons for position in range(exon.start, exon.stop + 1)}
        return sorted(union, reverse=exons[0].strand == "-")


def infer_strand(fragments, genes):
    senses = Counter()
    for fragment in fragments:
        if not fragment.is_multi:
            seen = {sense for record in mapped(fragment.placements[0]) for _, sense in genes.touched(record)} - {None}
            if len(seen) == 1:
                senses.update(seen)
    forward, reverse = senses[True], senses[False]
    if forward + reverse >= 50 and 5 * max(forward, reverse) >= 4 * (forward + reverse):
        return "forward" if forward > reverse else "reverse", forward, reverse
    return "none", forward, reverse


def scoring(aligner, records):
    """A placement's score in mismatches; higher is better."""
    if aligner == "star":
        return lambda mates: Fraction(tag(mates[0], "AS", 0), 2)
    if aligner in ("hisat2", "bowtie2"):
        cost = 8 if aligner == "bowtie2" and any(tag(record, "AS", 0) > 0 for record in records) else 6
        return lambda mates: Fraction(sum(tag(mate, "AS", 0) for mate in mates), cost)
    if any(record.has_tag("NM") for record in records):
        return lambda mates: -sum(tag(mate, "NM", 0) + Fraction(clipped_bases(mate), 2) for mate in mates)
    return lambda mates: 0


def clipped_bases(record):
    return sum(length for operation, length in record.cigartuples if operation in (pysam.CSOFT_CLIP, pysam.CHARD_CLIP))


def hits_of(fragment, genes, strand, score):
    """The genes that the fragment hits, and the best of them."""
    most_mates = max(len(mapped(placement)) for placement in fragment.placements)
    scored = [
        (gene, score(mapped(placement)))
        for placement in fragment.placements
        if len(mapped(placement)) == most_mates
        for gene in genes.winners(placement, strand) or [NO_GENE]
    ]
    top = max(value for _, value in scored)
    if max(map(nh_of, fragment.placements)) > len(fragment.placements):
        scored.append((NO_GENE, top))
    return {gene for gene, _ in scored}, {gene for gene, value in scored if top - value <= Fraction(1, 2)}


def row_of(record, found=1):
    """As in `alignments`, without the ids."""
    start = record.reference_start + 1
    stop = max(start, record.reference_end or 0)
    facts = (record.flag, record.reference_name, start, stop, record.mapping_quality, record.cigarstring)
    return (*facts, tag(record, "NH", found), tag(record, "AS"), tag(record, "NM"))


def sort_out(records, tally):
    """The mapped fragments, and supplementary records that have none. What is no such fragment goes to `tally`."""
    name_of, by_name = naming(records), defaultdict(list)
    for record in records:
        by_name[name_of(record)].append(record)
    fragments, leftovers = [], []
    for named in by_name.values():
        supplements = [record for record in named if record.is_supplementary]
        placements = placements_of([record for record in named if not record.is_supplementary])
        for _ in supplements:
            tally("supplementary", 0, 1, 1)
        for first, *second in (placement for placement in placements if not mapped(placement)):
            if first.is_paired and not first.mate_is_unmapped:
                tally("unmapped_mate", 0, 1, 1)
            else:
                tally("unmapped", 1, 1, 1 + len(second))
        own = fragments_of([placement for placement in placements if mapped(placement)])
        if own:
            own[-1].supplements = supplements
        elif supplements:
            leftovers.append(supplements)
        fragments += own
    return fragments, leftovers


def expected(paths, exons, declared="auto"):
    """The tables of a sample whose technical replicates are `paths`."""
    tables, genes = Tables(), Genes(exons)
    counts, depths = Counter(), defaultdict(Counter)

    def add(totals, key, values):
        totals[key] = tuple(map(sum, zip(totals.get(key, [0] * len(values)), values, strict=True)))

    def tally(status, *values):
        add(tables.summary, status, values)

    for path in paths:
        records = records_of(path)
        fragments, leftovers = sort_out(records, tally)
        inferred, *evidence = infer_strand(fragments, genes)
        strand, score = inferred if declared == "auto" else declared, scoring(aligner_of(path), records)
        tables.strands.append((strand, *evidence))
        tables.totals.append(totals_of(records))
        tables.reads.update(_group(map(row_of, supplements)) for supplements in leftovers)
        for fragment in fragments:
            own = [record for placement in fragment.placements for record in placement]
            tables.reads[_group(row_of(record, fragment.found) for record in mapped(own) + fragment.supplements)] += 1
            hits, best = hits_of(fragment, genes, strand, score)
            for gene in hits - {NO_GENE}:
                share = Fraction(gene in best, len(best))
                add(tables.trapezoids, gene, (hits == {gene}, best == {gene}, gene in best, 1, share))
            status = "no_features" if hits == {NO_GENE} else "ambiguity" if len(hits) > 1 else "assigned"
            tally("multi_mapping" if fragment.is_multi else status, 1, len(fragment.placements), len(own))
            if not fragment.is_multi:
                tables.junctions.update({intron for mate in mapped(own) for intron in introns(mate)})
            if status == "assigned" and not fragment.is_multi:
                [gene] = hits
                counts[gene] += 1
                bases = {(mate.reference_name, base) for mate in mapped(own) for base in covered(mate)}
                depths[gene].update(bases)
                tables.bins.update(set(map(genes.bins(gene).get, bases)) - {None})

    tables.counts = dict(counts)
    tables.trapezoids = {gene: (*corners, _rounded(centre)) for gene, (*corners, centre) in tables.trapezoids.items()}
    tables.coverage = {gene: runs_of([depths[gene][base] for base in genes.bases(gene)]) for gene in counts}
    return tables


def totals_of(records):
    secondary, supplementary = sum(r.is_secondary for r in records), sum(r.is_supplementary for r in records)
    return len(records), len(mapped(records)), secondary, supplementary, any(r.is_paired for r in records)


def runs_of(depths):
    runs, stop = [], 0
    for depth, bases in itertools.groupby(depths):
        start, stop = stop + 1, stop + len(list(bases))
        runs.append((start, stop, depth))
    return runs


def _group(rows):
    return tuple(sorted(rows, key=repr))


def _rounded(centroid):
    """Shifted first, so that no plain fraction lies on the edge between two roundings."""
    return round(float(centroid) + 1.234e-8, 6)


ALIGNMENT_COLUMNS = "flag, chrom, start, stop, mapq, cigar, nh, score, edits"


def stored(study, only=None):
    """The tables of every sample of a study or of one, by its name. Libraries come in the order of their paths."""
    chosen = f"WHERE sample_id = '{only}'" if only else ""
    samples = {sample: Tables() for (sample,) in study.sql(f"SELECT sample_id FROM samples {chosen}").fetchall()}

    def rows(columns, relation, ending=""):
        for sample, *values in study.sql(f"SELECT sample_id, {columns} FROM {relation} {chosen} {ending}").fetchall():
            yield samples[sample], *values

    for tables, *strand in rows("strand, forward_fragments, reverse_fragments", "libraries", "ORDER BY path"):
        tables.strands.append(tuple(strand))
    totals = "records, mapped_records, secondary_records, supplementary_records, paired"
    for tables, *values in rows(totals, "libraries", "ORDER BY path"):
        tables.totals.append(tuple(values))
    for tables, gene, count in rows("gene_id, count", "counts"):
        if count:
            tables.counts[gene] = count
    for tables, status, *values in rows("status, fragments, placements, records", "assignment_summary"):
        tables.summary[status] = tuple(values)
    for tables, gene, *corners, centroid in rows("gene_id, a, b, c, d, centroid", "trapezoids"):
        if any(corners) or centroid:
            tables.trapezoids[gene] = (*corners, _rounded(centroid))
    for tables, gene, *run in rows("gene_id, start, stop, depth", "coverage", "ORDER BY start"):
        tables.coverage.setdefault(gene, []).append(tuple(run))
    for tables, *exon_bin, count in rows("gene_id, chrom, start, stop, count", "exon_counts"):
        if count:
            tables.bins[tuple(exon_bin)] += count
    for tables, *intron, count in rows("chrom, start, stop, count", "junction_counts"):
        tables.junctions[tuple(intron)] += count
    for tables, group in rows(f"list(row({ALIGNMENT_COLUMNS}))", "alignments", "GROUP BY sample_id, read_id"):
        tables.reads[_group(group)] += 1
    return samples


def assert_same(found, wanted):
    """Table by table and only the rows that differ, so that a failure can be read."""
    for name, table in vars(wanted).items():
        ours = getattr(found, name)
        if isinstance(table, dict):
            keys = [key for key in {*ours, *table} if ours.get(key) != table.get(key)]
            assert not keys, (name, len(keys), [(key, ours.get(key), table.get(key)) for key in keys[:4]])
        else:
            assert ours == table, (name, ours, table)
