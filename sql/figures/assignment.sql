-- What became of each sample's fragments. One row per sample and status.
SELECT
    sample_id,
    CASE status
        WHEN 'assigned' THEN 'counted for a gene'
        WHEN 'ambiguity' THEN 'on several genes'
        WHEN 'no_features' THEN 'on no gene''s exons'
        WHEN 'multi_mapping' THEN 'maps to several places'
        ELSE status
    END AS part,
    fragments,
    fragments / sum(fragments) OVER (PARTITION BY sample_id) AS share
FROM assignment_summary
WHERE fragments > 0
ORDER BY sample_id, part;
