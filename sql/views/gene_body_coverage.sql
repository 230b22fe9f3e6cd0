-- The depth of `coverage` from 5' to 3', as RSeQC's geneBody_coverage.py has it: taken at each hundredth of every
-- transcript of at least 100 bases, and summed, so that abundant genes dominate. One row per sample and percentile.
-- Reads: body_depths, needs_genome
CREATE OR REPLACE VIEW gene_body_coverage AS
SELECT
    sample_id,
    percentile,
    depth,
    (depth - min(depth) OVER curve) / nullif(max(depth) OVER curve - min(depth) OVER curve, 0) AS scaled_depth
FROM _rna.body_depths
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_genome)
WINDOW curve AS (PARTITION BY sample_id);

COMMENT ON VIEW gene_body_coverage IS 'One row per sample and hundredth of a transcript''s length: the summed depth.';
COMMENT ON COLUMN gene_body_coverage.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN gene_body_coverage.percentile IS 'From 1 at the 5'' end to 100 at the 3'' end.';
COMMENT ON COLUMN gene_body_coverage.depth IS 'The depth there, summed over the transcripts of at least 100 bases.';
COMMENT ON COLUMN gene_body_coverage.scaled_depth IS
'From 0 at the sample''s lowest depth to 1 at its highest, as RSeQC plots it. NULL if the curve is flat.';
