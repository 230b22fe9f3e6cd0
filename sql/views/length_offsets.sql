-- Imported lengths as offsets: how much longer a gene is in this sample than its geometric mean over the samples
-- (Soneson, Love and Robinson 2015). A change of isoform is then not taken for a change of expression.
-- One row per sample and gene; none without salmon's files or a matrix of lengths.
-- Reads: effective_lengths, stored_genes
CREATE OR REPLACE VIEW length_offsets AS
SELECT l.sample_id, g.gene_id, ln(l.length) - avg(ln(l.length)) OVER (PARTITION BY l.gene_key) AS log_offset
FROM _rna.effective_lengths AS l
INNER JOIN _rna.genes AS g ON l.gene_key = g.gene_key;

COMMENT ON VIEW length_offsets IS 'One row per sample and gene with an imported effective length. de() uses these.';
COMMENT ON COLUMN length_offsets.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN length_offsets.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN length_offsets.log_offset IS 'The natural log of the gene''s length in this sample, less its mean.';
