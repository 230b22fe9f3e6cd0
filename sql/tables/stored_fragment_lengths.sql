-- The lengths of the fragments that could be measured. For single reads it is the aligned length.
CREATE TABLE _rna.fragment_lengths (
    library_key INTEGER NOT NULL,
    paired BOOLEAN NOT NULL,
    length INTEGER NOT NULL,
    fragments BIGINT NOT NULL
);
