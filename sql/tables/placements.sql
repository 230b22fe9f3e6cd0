-- One row per mapped placement: a read, or two mates together. Supplementary records are placements of their own.
-- The contigs, flags, MAPQ and NH are in its class, and the rest in each mate's shape. `alignments` joins them again.
-- A read's placements follow one another.
CREATE TABLE _rna.placements (  -- noqa: PRS
    library_key INTEGER NOT NULL USING COMPRESSION rle,
    read_id INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    start INTEGER NOT NULL,
    -- From the first mate's start to the second's. This and shape2 mean nothing unless two mates are mapped.
    mate_offset INTEGER NOT NULL,
    shape1 INTEGER NOT NULL,
    shape2 INTEGER NOT NULL,
    -- The lengths of the first mate's N operations, then of the second's.
    introns INTEGER[] NOT NULL
);
