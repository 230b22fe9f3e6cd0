-- One row per set of placements that agree in everything that a rule can ask about, their `touches` included.
-- Mate 1 is read 1, unless only the other is mapped or present. Mate 2's columns are NULL for a lone record,
-- but for contig2, which is then where the record says that its mate is.
CREATE TABLE _rna.placement_classes (
    library_key INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    placements BIGINT NOT NULL,
    flag1 INTEGER NOT NULL,
    flag2 INTEGER,
    mapq1 INTEGER NOT NULL,
    mapq2 INTEGER,
    nh1 INTEGER,
    nh2 INTEGER,
    contig1 INTEGER,
    contig2 INTEGER,
    -- The number of the read's placements, where the records show several and NH does not.
    found INTEGER,
    spliced BOOLEAN NOT NULL,
    length_in_range BOOLEAN NOT NULL
);
