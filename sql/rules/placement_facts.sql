-- The SAM flags and tags of each placement class, in words. A lone record speaks for its mate through its own flags.
-- One row per placement class.
-- Reads: placement_classes
CREATE OR REPLACE VIEW _rna.placement_facts AS
SELECT
    library_key,
    class_id,
    placements,
    contig1 AS contig,
    spliced AS has_intron,
    length_in_range,
    CASE WHEN flag2 IS NULL THEN 1 ELSE 2 END AS records,
    (flag1 & 4 = 0)::INTEGER + (coalesce(flag2, 4) & 4 = 0)::INTEGER AS mapped_mates,
    -- How many placements the read has: by NH, or else by its records.
    greatest(CASE WHEN flag1 & 4 = 0 THEN nh1 END, CASE WHEN flag2 & 4 = 0 THEN nh2 END, found, 1) AS places,
    greatest(mapq1, mapq2) AS mapq,
    flag1 & 1 > 0 AS paired,
    flag1 & 13 = 1 AS both_ends_mapped,
    flag1 & 13 = 5 AS is_unmapped_mate,
    (flag1 | coalesce(flag2, 0)) & 256 > 0 AS secondary,
    (flag1 | coalesce(flag2, 0)) & 1024 > 0 AS duplicate,
    flag1 & 2048 > 0 AS supplementary,
    both_ends_mapped
    AND (contig1 IS DISTINCT FROM contig2 OR (flag1 & 16 > 0) = coalesce(flag2 & 16 > 0, flag1 & 32 > 0)) AS chimeric
FROM _rna.placement_classes;
