"""Placement classes: a placement described by all that a rule can ask about it, as words and then as tables."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnaduck.reads import rows as r
from rnaduck.reads.exon_index import STRAND_BITS
from rnaduck.reads.interner import Interner
from rnaduck.reads.rows import Ints
from rnaduck.udfs.columns import from_numpy, table_from_numpy
from rnaduck.udfs.jit import helper
from rnaduck.udfs.memory import mix

# The words of a description: a head, then two for each feature touched.
SIZE, FLAG_MAPQ, NH, CONTIG, FOUND, TRAITS, HEAD = 0, 1, 3, 5, 7, 8, 9
FEATURE, TOUCH = 0, 1
NO_MATE = -1
# Traits.
SPLICED, LENGTH_IN_RANGE = 1, 2
# A touch has a bit for each mate, then this one, then the number of genes with a longer overlap.
TOO_SHORT, RANK_SHIFT = 4, 3

SENSE, ANTISENSE = 1, 2


class Geometry(NamedTuple):
    """The settings of those rules that need lengths, which a class does not keep."""

    read_end: int = 0  # 5 or 3 reduces each mate to the base at that end
    min_bases: int = 1  # below 1, a gap is allowed between read and exon
    min_fraction: float = 0.0
    rank_overlaps: bool = False
    measured: int = SENSE | ANTISENSE  # the orientations of mate to exon whose bases make up an overlap
    shortest_fragment: int = 0
    longest_fragment: int = 2**31


def class_tables(classes: Interner, first_id: int) -> tuple[pa.Table, pa.Table]:
    """The tables `placement_classes` and `touches`."""
    head, items, owners = classes.unpack(HEAD, 2)
    columns = {"class_id": from_numpy(np.arange(classes.distinct) + first_id), "placements": from_numpy(classes.counts)}
    for mate in (0, 1):
        flag_mapq, nh, contig = head[FLAG_MAPQ + mate], head[NH + mate], head[CONTIG + mate]
        columns[f"flag{mate + 1}"] = from_numpy(flag_mapq & 0xFFFF, valid=flag_mapq != NO_MATE)
        columns[f"mapq{mate + 1}"] = from_numpy(flag_mapq >> 16, valid=flag_mapq != NO_MATE)
        columns[f"nh{mate + 1}"] = from_numpy(nh, valid=nh != r.ABSENT)
        columns[f"contig{mate + 1}"] = from_numpy(contig, valid=contig >= 0)
    columns["found"] = from_numpy(head[FOUND], valid=head[FOUND] > 0)
    columns["spliced"] = from_numpy(head[TRAITS] & SPLICED != 0)
    columns["length_in_range"] = from_numpy(head[TRAITS] & LENGTH_IN_RANGE != 0)
    feature, touch = items[FEATURE], items[TOUCH]
    touches = table_from_numpy(
        class_id=owners + first_id,
        gene_key=feature >> STRAND_BITS,
        exon_strand=np.array([1, -1, 0], np.int8)[feature % (1 << STRAND_BITS)],
        by_mate1=touch & 1 != 0,
        by_mate2=touch & 2 != 0,
        long_enough=touch & TOO_SHORT == 0,
        longer_overlaps=touch >> RANK_SHIFT,
    )
    return pa.Table.from_arrays(list(columns.values()), list(columns)), touches


@helper
def hash_class(words: Ints, at: int, end: int) -> int:
    """The features are summed, so their order does not matter."""
    state = r.HASH_SEED
    for word in range(at + 1, at + HEAD, 2):
        state = mix(state, np.int64(words[word]) << 32 ^ words[word + 1])
    for item in range(at + HEAD, end, 2):
        state += mix(mix(r.HASH_SEED, np.int64(words[item]) << 32 | words[item + 1]), r.HASH_SEED)
    return state
