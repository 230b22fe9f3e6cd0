-- The transcript integrity number of each transcript that has enough reads.
-- transcript_key is NULL where the exons of a gene name no transcript.
CREATE TABLE _rna.integrity (
    sample_id VARCHAR NOT NULL,
    gene_key INTEGER NOT NULL,
    transcript_key INTEGER,
    tin DOUBLE NOT NULL
);
