-- One row per transcript.
CREATE TABLE _rna.transcripts (
    transcript_key INTEGER NOT NULL,
    gene_key INTEGER NOT NULL,
    transcript_id VARCHAR,
    transcript_name VARCHAR,
    biotype VARCHAR,
    chrom VARCHAR,
    start INTEGER,
    stop INTEGER,
    strand VARCHAR,
    length BIGINT,
    attributes VARCHAR
);
