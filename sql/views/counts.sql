-- Fragments per sample and gene, zeros too, under featureCounts' default rules on each library's strand
-- (see rules/assignments.sql), or as imported. A sample's libraries are added up.
-- Reads: samples, stored_counts, stored_genes, stored_libraries
CREATE OR REPLACE VIEW counts AS
SELECT s.sample_id, g.gene_id, coalesce(c.count, 0) AS count
FROM samples AS s
CROSS JOIN _rna.genes AS g
LEFT JOIN _rna.counts AS c ON s.sample_id = c.sample_id AND g.gene_key = c.gene_key
WHERE g.is_counted AND s.sample_id IN (
    SELECT l.sample_id FROM _rna.libraries AS l
    WHERE l.kind != 'exon counts'
);

COMMENT ON VIEW counts IS 'One row per sample and gene, zeros too: the fragments that map once and to this gene alone.';
COMMENT ON COLUMN counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN counts.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN counts.count IS 'Fragments: reads, or pairs of reads.';
