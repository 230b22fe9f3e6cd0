-- One row per transcript.
-- Reads: stored_genes, stored_transcripts, attribute_map
CREATE OR REPLACE VIEW transcripts AS
SELECT
    t.transcript_id,
    g.gene_id,
    t.transcript_name,
    t.biotype,
    t.chrom,
    t.start,
    t.stop,
    t.strand,
    t.length,
    _rna.attribute_map(t.attributes) AS attributes
FROM _rna.transcripts AS t
INNER JOIN _rna.genes AS g ON t.gene_key = g.gene_key;

COMMENT ON VIEW transcripts IS 'One row per transcript.';
COMMENT ON COLUMN transcripts.transcript_id IS 'The transcript''s id.';
COMMENT ON COLUMN transcripts.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN transcripts.transcript_name IS 'The transcript''s name.';
COMMENT ON COLUMN transcripts.biotype IS 'The kind of transcript.';
COMMENT ON COLUMN transcripts.chrom IS 'The chromosome, as the annotation names it.';
COMMENT ON COLUMN transcripts.start IS 'The first base, from 1.';
COMMENT ON COLUMN transcripts.stop IS 'The last base.';
COMMENT ON COLUMN transcripts.strand IS '+, - or . for none.';
COMMENT ON COLUMN transcripts.length IS 'Bases in its exons.';
COMMENT ON COLUMN transcripts.attributes IS 'Other attributes from the annotation.';
