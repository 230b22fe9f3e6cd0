-- One row per sample and exon bin, as imported with --exon-counts.
-- Reads: imported_exon_counts
CREATE OR REPLACE VIEW exon_counts AS
SELECT sample_id, gene_id, exon_id, count
FROM _rna.imported_exon_counts;

COMMENT ON VIEW exon_counts IS 'One row per sample and exon bin that was imported.';
COMMENT ON COLUMN exon_counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN exon_counts.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN exon_counts.exon_id IS 'The bin''s id within its gene.';
COMMENT ON COLUMN exon_counts.count IS 'Fragments on the bin.';
