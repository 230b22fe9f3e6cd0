-- One row per step that changed the file, written in the same transaction as the change.
CREATE TABLE provenance (
    time TIMESTAMP NOT NULL,
    version VARCHAR NOT NULL,
    step VARCHAR NOT NULL,
    parameters JSON NOT NULL,
    checksums JSON NOT NULL
);

COMMENT ON TABLE provenance IS 'One row per step that changed the file.';
COMMENT ON COLUMN provenance.time IS 'When the step ended, in UTC.';
COMMENT ON COLUMN provenance.version IS 'The version of rnaduck.';
COMMENT ON COLUMN provenance.step IS 'What was done.';
COMMENT ON COLUMN provenance.parameters IS 'The settings of the step.';
COMMENT ON COLUMN provenance.checksums IS 'For each input file, the CRC-32 and the number of its bytes.';
