-- One row per placement of a read class: the multi-mapped reads that have the same placement classes and score gaps.
-- A gap is how far the placement falls behind the read's best. It is 0 throughout if a placement lacks the tag.
CREATE TABLE _rna.read_classes (
    library_key INTEGER NOT NULL,
    read_class_id INTEGER NOT NULL,
    fragments BIGINT NOT NULL,
    class_id INTEGER NOT NULL,
    -- In the first mate's AS; in the sum of the mates' AS; and in 2 x NM + clipped bases, over both mates.
    first_score_gap INTEGER NOT NULL,
    summed_score_gap INTEGER NOT NULL,
    edit_gap INTEGER NOT NULL
);
