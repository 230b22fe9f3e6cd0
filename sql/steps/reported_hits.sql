-- Which of a read's placements one library holds. A warning is due where that makes ambiguous reads look certain.
-- One row.
-- Reads: hits_caveats, placement_facts, and the table `multiread_hits`
WITH placed AS (
    SELECT sum(placements) AS placements, sum(if(places > 1, placements, 0)) AS multi_mapped
    FROM _rna.placement_facts
    WHERE mapped_mates > 0
),

judged AS (
    SELECT
        p.placements,
        CASE
            -- Any real library of this size has reads that fit twice.
            WHEN p.multi_mapped = 0 THEN if(p.placements >= 10000, 'one', NULL)
            WHEN (SELECT sum(if(h.is_missing, h.fragments, 0)) FROM multiread_hits AS h) > 0.1 * p.multi_mapped
                THEN 'primary'
            WHEN (SELECT max(h.distance) FROM multiread_hits AS h) > 0 THEN 'all'
            WHEN p.multi_mapped > 0 THEN 'best'
        END AS reported_hits
    FROM placed AS p
)

SELECT j.reported_hits, if(j.reported_hits = 'best' OR j.placements < 1000, NULL, c.caveat) AS warning
FROM judged AS j
LEFT JOIN _rna.hits_caveats AS c ON j.reported_hits = c.reported_hits;
