-- The regions of `region_counts` (Holik et al. 2017). A gene's body runs from its first exon to its last. Its gap is
-- the stretch to the left of that, whatever the strand, back to the furthest end of the genes that start earlier.
-- One row per gene, chromosome, strand and region. The key is twice the gene's for a body, and one more for a gap.
-- Reads: the exons in `_rna_incoming`
WITH bodies AS (
    SELECT gene_key, chrom::VARCHAR AS chrom, strand::VARCHAR AS strand, min(start) AS start, max(stop) AS stop
    FROM _rna_incoming
    GROUP BY ALL
),

gaps AS (
    SELECT
        gene_key,
        chrom,
        strand,
        coalesce(max(stop) OVER earlier_genes, 0) + 1 AS gap_start,
        start - 1 AS gap_stop
    FROM bodies
    WINDOW earlier_genes AS (
        PARTITION BY chrom ORDER BY start, stop, gene_key, strand ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)

SELECT 2 * gene_key AS gene_key, chrom, strand, start, stop FROM bodies
UNION ALL
SELECT 2 * gene_key + 1 AS gene_key, chrom, strand, gap_start, gap_stop FROM gaps
WHERE gap_start <= gap_stop
ORDER BY chrom, start, gene_key;
