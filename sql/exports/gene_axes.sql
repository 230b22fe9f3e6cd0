-- The axis of `coverage`: each gene's exon bins from its 5' end. A gene is reversed if all its exons are on the minus
-- strand. One row per bin.
WITH directions AS (
    SELECT gene_key, bool_and(strand = '-') AS is_reversed FROM _rna.exons
    GROUP BY gene_key
)

SELECT b.gene_key, b.chrom, b.start::BIGINT AS start, b.stop::BIGINT AS stop, d.is_reversed
FROM _rna.exon_bins AS b
INNER JOIN directions AS d ON b.gene_key = d.gene_key
ORDER BY b.gene_key, if(d.is_reversed, -b.place, b.place);
