"""Tallies where fragments lie, in genes or between them, and how long they are. Which ones count is settled in SQL.

A zone is a stretch that lies in the same gene bodies and gaps throughout. Fragments whose mates touch the same zones
on the same strands form a class, and `sql/views/region_counts.sql` says which gene each class counts for.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.reads import rows as r
from rnaduck.reads.assigned import NONE, Assigned, AssignedPages
from rnaduck.reads.batch_file import BatchFile
from rnaduck.reads.blocks import append_blocks
from rnaduck.reads.exon_index import STRAND_BITS, Segments, on_line, running_total, segment_at
from rnaduck.reads.interner import Descriptions, intern_in_sections
from rnaduck.reads.pages import Page, unpack_mate
from rnaduck.reads.rows import Ints, Longs
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import from_numpy, from_texts, table_from_numpy
from rnaduck.udfs.jit import helper, kernel_in_place
from rnaduck.udfs.memory import Bytes, mix, store_32

# Fragments are measured only where their first mate has this much exon ahead, so that no intron can lie between the
# mates and long fragments have the same chance as short ones.
LONGEST_FRAGMENT = 1000

_REGIONS = ("exon", "intron", "intergenic")
_EXON, _INTRON, _INTERGENIC = range(len(_REGIONS))
_WORDS_AT_ONCE = 1 << 16


class _Totals(NamedTuple):
    regions: Longs
    lengths: Longs  # of single reads, and of pairs


def zone_table(zones: Segments) -> pa.Table:
    """The table `zones`. A feature of `zones` is twice a gene's key for its body, and one more for its gap."""
    return table_from_numpy(
        zone_key=np.repeat(np.arange(len(zones.first_feature) - 1), np.diff(zones.first_feature)),
        gene_key=zones.features >> STRAND_BITS + 1,
        strand=np.array([1, -1, 0], np.int8)[zones.features % (1 << STRAND_BITS)],
        in_body=zones.features >> STRAND_BITS & 1 == 0,
    )


def tally_regions(pages: AssignedPages, exons: Segments, zones: Segments, space: TempSpace) -> dict[str, Any]:
    """The tables `zone_touches`, `five_prime_regions` and `fragment_lengths`, of the fragments that map once."""
    totals = _Totals(np.zeros(len(_REGIONS), np.int64), np.zeros((2, LONGEST_FRAGMENT + 1), np.int64))
    touches, classes_before = BatchFile(space), 0
    for classes in intern_in_sections(_surveyed(pages, exons, zones, totals)):
        _, (items,), owners = classes.unpack(1, 1)
        columns = {"zone_key": items >> 2, "mate": (items >> 1 & 1) + 1, "strand": 1 - 2 * (items & 1)}
        touches.write(table_from_numpy(class_id=owners + classes_before, fragments=classes.counts[owners], **columns))
        classes_before += classes.distinct
    paired, length = np.nonzero(totals.lengths)
    return {
        "zone_touches": touches,
        "five_prime_regions": pa.Table.from_arrays(
            [from_texts(_REGIONS), from_numpy(totals.regions)], ["region", "fragments"]
        ),
        "fragment_lengths": table_from_numpy(
            paired=paired == 1, length=length, fragments=totals.lengths[paired, length]
        ),
    }


def _surveyed(pages: AssignedPages, exons: Segments, zones: Segments, totals: _Totals) -> Iterator[Descriptions]:
    bodies_before = running_total(1 - (zones.features >> STRAND_BITS & 1))
    in_gene = np.diff(bodies_before[zones.first_feature]) > 0
    words, hashes = np.empty(_WORDS_AT_ONCE + 2 * len(zones.edges), np.int32), np.empty(_WORDS_AT_ONCE, np.int64)
    for page, assigned in pages:
        done, room = 0, page.room_for_one()
        while done < len(page.class_id):
            done, count, size = _survey(page, done, assigned, exons, zones, in_gene, *room, words, hashes, totals)
            yield Descriptions(words[:size].view(np.uint8), hashes[:count])


@helper
def _segment_near(segments: Segments, position: int, last: int) -> int:
    """In a sorted file it is nearly always the last one found."""
    return last if segments.edges[last] <= position < segments.edges[last + 1] else segment_at(segments, position)


@kernel_in_place
def _survey(
    page: Page,
    placement: int,
    assigned: Assigned,
    exons: Segments,
    zones: Segments,
    in_gene: NDArray[np.bool_],
    alignment: Bytes,
    blocks: Longs,
    words: Ints,
    hashes: Longs,
    totals: _Totals,
) -> tuple[int, int, int]:
    """Describes placements from this one on, until the words are full. Returns the next, and how much was written."""
    at = count = zone = segment = 0
    store_32(alignment, r.CONTIG, 0)
    while placement < len(page.class_id) and at < _WORDS_AT_ONCE:
        class_id, intron = page.class_id[placement], page.intron_edges[placement]
        contig, mate_contig = assigned.contigs[class_id, 0], assigned.contigs[class_id, 1]
        end, state, filled, first_end = at + 1, r.HASH_SEED, 0, 0
        for mate in range(0 if contig == NONE else 1 if mate_contig == NONE else 2):
            flag = assigned.flags[class_id, mate]
            marks = mate << 1 | ((flag & r.REVERSE != 0) != (flag & r.READ_2 != 0))
            intron = unpack_mate(page, placement, mate, intron, alignment, 0)
            begin, filled = filled, append_blocks(alignment, 0, blocks, filled)
            first_end, listed = first_end if mate else filled, -1
            for block in range(begin, filled, 2):
                start, stop = on_line(
                    zones.contig_edges, mate_contig if mate else contig, blocks[block], blocks[block + 1]
                )
                while start < stop:
                    zone = _segment_near(zones, start, zone)
                    if zone > listed:
                        words[end], listed = zone << 2 | marks, zone
                        state = mix(state, words[end])
                        end += 1
                    start = zones.edges[zone + 1]
        if end > at + 1:
            words[at], hashes[count] = 4 * (end - at), mix(state, r.HASH_SEED)
            at, count = end, count + 1
        if contig != NONE:
            backward, paired = assigned.flags[class_id, 0] & r.REVERSE != 0, assigned.flags[class_id, 0] & r.PAIRED
            base = blocks[first_end - 1] - 1 if backward and first_end else blocks[0]
            start, stop = on_line(exons.contig_edges, contig, base, base + 1)
            region = _INTERGENIC
            if first_end and start < stop:
                segment = _segment_near(exons, start, segment)
                if exons.first_feature[segment] < exons.first_feature[segment + 1]:
                    region = _EXON
                    room = stop - exons.edges[segment] if backward else exons.edges[segment + 1] - start
                    far_mate = first_end if paired else 0
                    if room >= LONGEST_FRAGMENT and filled > far_mate and (contig == mate_contig or not paired):
                        length = base + 1 - blocks[far_mate] if backward else blocks[filled - 1] - base
                        if 0 < length <= LONGEST_FRAGMENT and intron == page.intron_edges[placement]:
                            totals.lengths[paired, length] += 1
                else:
                    start, stop = on_line(zones.contig_edges, contig, base, base + 1)
                    zone = _segment_near(zones, start, zone)
                    region = _INTRON if in_gene[zone] else _INTERGENIC
            totals.regions[region] += 1
        placement += 1
    return placement, count, at
