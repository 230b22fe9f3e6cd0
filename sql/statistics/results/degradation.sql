-- `degnorm` for the samples that `run` fitted. One row per sample and gene.
CREATE OR REPLACE TABLE degradation (
    method VARCHAR NOT NULL,
    sample_id VARCHAR NOT NULL,
    gene_id VARCHAR NOT NULL,
    di DOUBLE,
    adjusted_count DOUBLE,
    log_offset DOUBLE,
    status VARCHAR
);

COMMENT ON TABLE degradation IS 'Degradation as `rnaduck run` estimated it: one row per sample and gene.';
COMMENT ON COLUMN degradation.method IS 'The method of degnorm().';
COMMENT ON COLUMN degradation.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN degradation.gene_id IS 'The gene.';
COMMENT ON COLUMN degradation.di IS 'The share of the gene''s reads that the sample lost, compared with the others.';
COMMENT ON COLUMN degradation.adjusted_count IS 'The count, corrected for that and for sequencing depth.';
COMMENT ON COLUMN degradation.log_offset IS 'For de(offsets := ''degradation'').';
COMMENT ON COLUMN degradation.status IS 'How the gene was fitted, or why it was not.';
