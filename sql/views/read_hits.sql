-- The genes that each mapped fragment may have come from (see rules/multiread_hits.sql), in classes of fragments that
-- have the same hits. One row per sample, class and gene; on a transcriptome, per transcript.
-- Reads: described_hits, needs_reads, stored_hits
CREATE OR REPLACE VIEW read_hits AS
SELECT * FROM _rna.described_hits('_rna.hits')
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW read_hits IS 'One row per class of fragments and gene, or transcript, that they may have come from.';
COMMENT ON COLUMN read_hits.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN read_hits.class_id IS 'A number for the sample''s fragments that have the same hits.';
COMMENT ON COLUMN read_hits.fragments IS 'How many there are. It is repeated on each row of the class.';
COMMENT ON COLUMN read_hits.gene_id IS 'The gene''s id. NULL for a placement on no gene.';
COMMENT ON COLUMN read_hits.transcript_id IS 'The contig, if the reads were aligned to transcripts.';
COMMENT ON COLUMN read_hits.distance IS 'How many mismatches worse than the best the hit is. 0 for a best hit.';
COMMENT ON COLUMN read_hits.possibility IS '2 to the power of minus distance.';
COMMENT ON COLUMN read_hits.effective_length IS 'Places in the gene or transcript where a fragment can start.';
