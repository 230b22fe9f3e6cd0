-- How many of the fragments in `counts` touch each exon bin of their gene. Bins are DEXSeq's (Anders, Reyes and Huber
-- 2012): the gene's exons, cut wherever one starts or stops. A fragment counts once for every bin that it touches, so
-- the bins add up to more than the gene. Imported exon counts stand in place of all of these.
-- One row per sample and bin, zeros too.
-- Reads: bin_counts, exon_bins, imported_exon_counts, not_on_a_genome, read_libraries, stored_genes
CREATE OR REPLACE VIEW exon_counts AS
WITH bins AS (
    SELECT b.bin_key, g.gene_id, format('E{:03d}', b.place) AS exon_id, b.chrom, b.start, b.stop
    FROM _rna.exon_bins AS b
    INNER JOIN _rna.genes AS g ON b.gene_key = g.gene_key
),

counted AS (
    SELECT l.sample_id, b.gene_id, b.exon_id, coalesce(c.count, 0) AS count, b.chrom, b.start, b.stop
    FROM _rna.read_libraries AS l
    CROSS JOIN bins AS b
    LEFT JOIN _rna.bin_counts AS c ON l.sample_id = c.sample_id AND b.bin_key = c.bin_key
    WHERE l.replicate = 0 AND NOT EXISTS (SELECT 1 FROM _rna.imported_exon_counts)
    UNION ALL BY NAME
    SELECT sample_id, gene_id, exon_id, count
    FROM _rna.imported_exon_counts
)

SELECT * FROM counted
WHERE NOT EXISTS (
    SELECT 1
    FROM _rna.not_on_a_genome AS aligned
    WHERE CASE
        WHEN aligned.refusal IS NOT NULL AND NOT EXISTS (SELECT 1 FROM _rna.imported_exon_counts)
            THEN error(aligned.refusal)
    END
);

COMMENT ON VIEW exon_counts IS 'One row per sample and exon bin, zeros too.';
COMMENT ON COLUMN exon_counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN exon_counts.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN exon_counts.exon_id IS 'The bin''s id within its gene: E001 and so on from the left, or as imported.';
COMMENT ON COLUMN exon_counts.count IS 'Fragments of the gene that touch the bin.';
COMMENT ON COLUMN exon_counts.chrom IS 'The bin''s chromosome. NULL if it was imported.';
COMMENT ON COLUMN exon_counts.start IS 'The bin''s first base.';
COMMENT ON COLUMN exon_counts.stop IS 'The bin''s last base.';
