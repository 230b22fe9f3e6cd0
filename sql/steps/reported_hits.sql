-- Which of a read's placements one library holds. A warning is due where that makes ambiguous reads look certain.
-- One row.
-- Reads: hits_caveats, and the table `hit_evidence`
WITH judged AS (
    SELECT
        p.placements,
        CASE
            -- Any real library of this size has reads that fit twice.
            WHEN p.multi_mapped = 0 THEN if(p.placements >= 10000, 'one', NULL)
            WHEN p.lacking_placements > 0.1 * p.multi_mapped THEN 'primary'
            WHEN p.worse_hits > 0 THEN 'all'
            WHEN p.multi_mapped > 0 THEN 'best'
        END AS reported_hits
    FROM hit_evidence AS p
)

SELECT j.reported_hits, if(j.reported_hits = 'best' OR j.placements < 1000, NULL, c.caveat) AS warning
FROM judged AS j
LEFT JOIN _rna.hits_caveats AS c ON j.reported_hits = c.reported_hits;
