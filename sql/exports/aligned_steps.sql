-- Where the depth of one sample's primary records changes, and by how much. Only M, = and X cover a base.
-- Duplicates and reads that failed QC count, as they do in `counts`. $read_1_reversed is NULL for both strands.
-- One row per chromosome and place, which is the number of bases before the change.
WITH stacks AS MATERIALIZED (
    SELECT chrom, start, cigar, count(*) AS records
    FROM main.alignments
    WHERE
        sample_id = $sample
        -- Neither secondary (256) nor supplementary (2048).
        AND flag & 2304 = 0
        AND (nh = 1 OR NOT $only_unique)
        -- Read 2 (128) of a pair (1) lies the other way round (16) from read 1.
        AND coalesce(((flag & 16 > 0) != (flag & 129 = 129)) = $read_1_reversed::BOOLEAN, TRUE)
    GROUP BY ALL
),

operations AS (
    SELECT cigar, o.rank, o.text[-1] AS letter, o.text[:-2]::BIGINT AS bases
    FROM (SELECT DISTINCT stacks.cigar FROM stacks) AS c,
        unnest(regexp_extract_all(c.cigar, '\d+[MDN=X]')) WITH ORDINALITY AS o (text, rank)
),

blocks AS (
    SELECT cigar, bases, sum(bases) OVER (PARTITION BY cigar ORDER BY rank)::BIGINT AS reach
    FROM operations
    QUALIFY letter IN ('M', '=', 'X')
),

edges AS (
    SELECT cigar, reach - bases AS distance, 1 AS direction FROM blocks
    UNION ALL
    SELECT cigar, reach AS distance, -1 AS direction FROM blocks
)

SELECT s.chrom, s.start - 1 + e.distance AS place, sum(s.records * e.direction)::BIGINT AS step
FROM stacks AS s
INNER JOIN edges AS e ON s.cigar = e.cigar
GROUP BY ALL;
