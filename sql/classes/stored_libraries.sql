-- One row per input file. `libraries` explains the columns that users see.
-- Every other id (class, read, shape, contig) is local to its library, so a library can be built apart from the study.
CREATE TABLE _rna.libraries (
    library_key INTEGER NOT NULL,
    sample_id VARCHAR,
    kind VARCHAR,
    path VARCHAR,
    paired BOOLEAN,
    strand VARCHAR,
    declared_strand VARCHAR,
    forward_fragments BIGINT,
    reverse_fragments BIGINT,
    aligner VARCHAR,
    aligner_command VARCHAR,
    reference VARCHAR,
    reported_hits VARCHAR,
    highest_score INTEGER,
    records BIGINT,
    mapped_records BIGINT,
    secondary_records BIGINT,
    supplementary_records BIGINT,
    unmatched_records BIGINT,
    has_alignments BOOLEAN,
    -- What `--keep` asked for.
    kept VARCHAR[],
    checksum VARCHAR,
    -- By this a repeated load knows it: a file's size and time of change, or a digest of counts. NULL for a pipe.
    stamp VARCHAR
);
