-- One row per library and intron that its fragments skip.
CREATE TABLE _rna.junction_counts (
    library_key INTEGER NOT NULL,
    contig INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    count BIGINT NOT NULL
);
