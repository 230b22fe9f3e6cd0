-- One row per exon of a transcript: the features that reads are counted on.
-- Reads: stored_exons, stored_genes, stored_transcripts, attribute_map
CREATE OR REPLACE VIEW exons AS
SELECT
    g.gene_id,
    t.transcript_id,
    e.exon_id,
    e.chrom,
    e.start,
    e.stop,
    e.strand,
    _rna.attribute_map(e.attributes) AS attributes
FROM _rna.exons AS e
INNER JOIN _rna.genes AS g ON e.gene_key = g.gene_key
LEFT JOIN _rna.transcripts AS t ON e.transcript_key = t.transcript_key;

COMMENT ON VIEW exons IS 'One row per exon of a transcript.';
COMMENT ON COLUMN exons.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN exons.transcript_id IS 'The transcript''s id.';
COMMENT ON COLUMN exons.exon_id IS 'The exon''s id, if the annotation gives one.';
COMMENT ON COLUMN exons.chrom IS 'The chromosome, as the annotation names it.';
COMMENT ON COLUMN exons.start IS 'The first base, from 1.';
COMMENT ON COLUMN exons.stop IS 'The last base.';
COMMENT ON COLUMN exons.strand IS '+, - or . for none.';
COMMENT ON COLUMN exons.attributes IS 'Its attributes from the annotation, without those of its transcript.';
