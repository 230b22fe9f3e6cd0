-- One row per sample that has been loaded. The sheets' own columns are added as they come.
CREATE TABLE samples (sample_id VARCHAR NOT NULL);

COMMENT ON TABLE samples IS 'One row per sample, with the columns of the sample sheet.';
COMMENT ON COLUMN samples.sample_id IS 'The sample''s name.';
