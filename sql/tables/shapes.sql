-- What many records have in common: AS, NM, and the CIGAR without the lengths of its introns.
CREATE TABLE _rna.shapes (
    library_key INTEGER NOT NULL,
    shape_id INTEGER NOT NULL,
    score INTEGER,
    edits INTEGER,
    -- As in BAM: 16 x length + the place of the letter in MIDNSHP=X. An N has its number, from 1, as its length.
    operations UINTEGER[] NOT NULL
);
