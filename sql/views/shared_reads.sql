-- Which genes share reads with which. Each pair is listed both ways round.
-- One row per sample, gene and other gene; the other is NULL for placements on no gene.
-- Reads: needs_reads, read_libraries, stored_genes, stored_hits
CREATE OR REPLACE VIEW shared_reads AS
WITH gene_hits AS (
    SELECT library_key, class_id, fragments, gene_key, min(distance) = 0 AS is_best
    FROM _rna.hits
    GROUP BY library_key, class_id, fragments, gene_key
),

pairs AS (
    SELECT
        l.sample_id,
        own.gene_key,
        other.gene_key AS other_key,
        sum(own.fragments)::BIGINT AS fragments,
        sum(if(own.is_best AND other.is_best, own.fragments, 0))::BIGINT AS tied
    FROM gene_hits AS own
    INNER JOIN gene_hits AS other
        ON own.library_key = other.library_key AND own.class_id = other.class_id
    INNER JOIN _rna.read_libraries AS l ON own.library_key = l.library_key
    WHERE own.gene_key != coalesce(other.gene_key, -1)
    GROUP BY l.sample_id, own.gene_key, other.gene_key
)

SELECT p.sample_id, g.gene_id, o.gene_id AS other_gene_id, p.fragments, p.tied
FROM pairs AS p
INNER JOIN _rna.genes AS g ON p.gene_key = g.gene_key
LEFT JOIN _rna.genes AS o ON p.other_key = o.gene_key
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW shared_reads IS 'One row per sample and pair of genes that share reads, both ways round.';
COMMENT ON COLUMN shared_reads.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN shared_reads.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN shared_reads.other_gene_id IS 'The other gene''s id. NULL for placements on no gene.';
COMMENT ON COLUMN shared_reads.fragments IS 'Fragments that fit both.';
COMMENT ON COLUMN shared_reads.tied IS 'Those of them for which both are best hits.';
