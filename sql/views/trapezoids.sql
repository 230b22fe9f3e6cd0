-- Fuzzy counts per sample and gene, zeros too: raw, and not widened (see rules/fuzzy_counts.sql).
-- They bound the true count only if the aligner reported each read's true origin.
-- Reads: needs_reads, read_libraries, stored_genes, stored_trapezoids
CREATE OR REPLACE VIEW trapezoids AS
SELECT
    l.sample_id,
    g.gene_id,
    coalesce(sum(t.a), 0)::BIGINT AS a,
    coalesce(sum(t.b), 0)::BIGINT AS b,
    coalesce(sum(t.c), 0)::BIGINT AS c,
    coalesce(sum(t.d), 0)::BIGINT AS d,
    coalesce(sum(t.centroid), 0) AS centroid
FROM _rna.read_libraries AS l
CROSS JOIN _rna.genes AS g
LEFT JOIN _rna.trapezoids AS t ON l.library_key = t.library_key AND g.gene_key = t.gene_key
GROUP BY l.sample_id, g.gene_id
HAVING NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW trapezoids IS
'One row per sample and gene, zeros too: the range of counts that its ambiguous reads allow.';
COMMENT ON COLUMN trapezoids.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN trapezoids.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN trapezoids.a IS 'Fragments that fit this gene and nothing else.';
COMMENT ON COLUMN trapezoids.b IS 'Fragments that fit this gene better than anything else.';
COMMENT ON COLUMN trapezoids.c IS 'Fragments that fit nothing better than this gene.';
COMMENT ON COLUMN trapezoids.d IS 'Fragments that fit this gene at all.';
COMMENT ON COLUMN trapezoids.centroid IS 'Fragments, each shared equally among its best hits. Between b and c.';
