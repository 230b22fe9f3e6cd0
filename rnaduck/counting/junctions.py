"""featureCounts' -J: the fragments across each junction, and the genes that it lies in."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from rnaduck.annotation import Annotation
from rnaduck.counting.output import write_rows
from rnaduck.database import open_scratch
from rnaduck.reads.assigned import AssignedPages
from rnaduck.reads.junctions import tally_junctions
from rnaduck.reads.temp_space import TempSpace
from rnaduck.udfs.columns import from_numpy, to_numpy

# A fragment shows a junction if it passes the filters, whether or not it then finds a gene.
COUNTED_CLASSES = """
SELECT class_id, NULL::INTEGER AS gene_key, contig1, if(flag2 & 4 = 0, contig2, NULL) AS contig2
FROM _rna.placement_classes
WHERE spliced AND class_id IN (
    SELECT class_id FROM assigned WHERE status IN ('assigned', 'no_features', 'overlapping_length', 'ambiguity')
)
"""

# A junction's sites are the bases on either side of its intron. Its genes are those whose span holds a site, on
# either strand: first those that hold both, then from left to right. Bins of 2^16 bases keep the join short.
_JUNCTIONS = """
WITH junctions AS MATERIALIZED (
    SELECT
        name,
        any_value(chrom) AS chrom,
        start - 1 AS site1,
        stop + 1 AS site2,
        row_number() OVER (ORDER BY any_value(place), name, start, stop) - 1 AS junction
    FROM tallies
    INNER JOIN (SELECT name, min(contig) AS place FROM tallies GROUP BY name) USING (name)
    GROUP BY name, start, stop
),

spans AS (
    SELECT gene_key, chrom::VARCHAR AS chrom, min(start) AS start, max(stop) AS stop FROM exons GROUP BY ALL
),

holders AS (
    SELECT j.junction, s.gene_key, s.start, count(*) AS sites
    FROM (SELECT junction, chrom, unnest([site1, site2]) AS site FROM junctions) AS j
    INNER JOIN (SELECT *, unnest(generate_series(start >> 16, stop >> 16)) AS bin FROM spans) AS s
        ON j.chrom = s.chrom AND j.site >> 16 = s.bin AND j.site BETWEEN s.start AND s.stop
    GROUP BY ALL
),

named AS (
    SELECT h.junction, list(g.gene_id ORDER BY h.sites DESC, h.start, g.gene_id) AS ids
    FROM holders AS h
    INNER JOIN genes AS g ON h.gene_key = g.gene_key
    GROUP BY h.junction
)

SELECT
    j.junction,
    j.name,
    j.site1,
    j.site2,
    coalesce(n.ids[1], 'NA') AS primary_gene,
    if(len(n.ids) > 1, array_to_string(n.ids[2:], ','), 'NA') AS secondary_genes
FROM junctions AS j
LEFT JOIN named AS n ON j.junction = n.junction
"""

_DESCRIBED = """
SELECT
    primary_gene AS PrimaryGene, secondary_genes AS SecondaryGenes,
    name AS Site1_chr, site1 AS Site1_location, 'NA' AS Site1_strand,
    name AS Site2_chr, site2 AS Site2_location, 'NA' AS Site2_strand
FROM described
ORDER BY junction
"""

_COUNTS = """
SELECT t.file, d.junction, t.count
FROM tallies AS t
INNER JOIN described AS d ON t.name = d.name AND t.start - 1 = d.site1 AND t.stop + 1 = d.site2
"""


def count_junctions(pages: AssignedPages, contigs: pa.Table, space: TempSpace) -> pa.Table:
    """One file's table (contig, start, stop, count, name, chrom)."""
    tally = tally_junctions(pages, space).read().read_all()
    for name in ("name", "chrom"):
        tally = tally.append_column(name, contigs[name].take(tally["contig"]))
    return tally


def write_junctions(path: Path, annotation: Annotation, names: Sequence[str], tallies: Sequence[pa.Table]) -> None:
    numbered = [
        tally.append_column("file", from_numpy(np.full(len(tally), file))) for file, tally in enumerate(tallies)
    ]
    with open_scratch() as scratch:
        scratch.register("tallies", pa.concat_tables(numbered))
        scratch.register("exons", annotation.exons.select(["gene_key", "chrom", "start", "stop"]))
        scratch.register("genes", annotation.genes)
        scratch.execute(f"CREATE TABLE described AS {_JUNCTIONS}")
        described, found = (scratch.sql(query).to_arrow_table() for query in (_DESCRIBED, _COUNTS))
    counts = np.zeros((len(tallies), len(described)), np.int64)
    np.add.at(counts, (to_numpy(found["file"]), to_numpy(found["junction"])), to_numpy(found["count"]))
    write_rows(path, "\t".join([*described.column_names, *names]), described.columns, list(counts))
