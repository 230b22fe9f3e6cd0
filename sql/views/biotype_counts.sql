-- `counts`, added up by the kind of gene. One row per sample and biotype, zeros too.
-- Multi-mapped fragments are not in it, so it understates rRNA; `qc` has a figure that includes them.
-- Reads: counts, stored_genes
CREATE OR REPLACE VIEW biotype_counts AS
WITH totals AS (
    SELECT c.sample_id, g.biotype, sum(c.count) AS fragments
    FROM counts AS c
    INNER JOIN _rna.genes AS g ON c.gene_id = g.gene_id
    GROUP BY c.sample_id, g.biotype
)

SELECT sample_id, biotype, fragments, fragments / nullif(sum(fragments) OVER (PARTITION BY sample_id), 0) AS share
FROM totals;

COMMENT ON VIEW biotype_counts IS 'One row per sample and biotype: the sum of its genes'' counts.';
COMMENT ON COLUMN biotype_counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN biotype_counts.biotype IS 'The kind of gene. NULL where the annotation does not say.';
COMMENT ON COLUMN biotype_counts.fragments IS 'The sum of counts over those genes.';
COMMENT ON COLUMN biotype_counts.share IS 'Of the sample''s counts. NULL if it has none.';
