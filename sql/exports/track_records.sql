-- The records of one sample that a track of aligned reads covers. Duplicates and reads that failed QC are among them,
-- as they are in `counts`. $read_1_reversed chooses a strand, and is NULL for both. One row per record.
SELECT chrom, start, cigar
FROM main.alignments
WHERE
    sample_id = $sample
    AND cigar IS NOT NULL
    -- Neither secondary (256) nor supplementary (2048).
    AND flag & 2304 = 0
    AND (nh = 1 OR NOT $only_unique)
    -- Read 2 (128) of a pair (1) lies the other way round (16) from read 1.
    AND coalesce(((flag & 16 > 0) != (flag & 129 = 129)) = $read_1_reversed::BOOLEAN, TRUE);
