-- What became of each sample's fragments. One row per sample and status.
SELECT
    sample_id,
    $level AS level,
    CASE fate.status
        WHEN 'assigned' THEN 'counted for a gene'
        WHEN 'ambiguity' THEN 'on several genes'
        WHEN 'no_features' THEN 'on no gene''s exons'
        WHEN 'multi_mapping' THEN 'maps to several places'
        ELSE fate.status
    END AS part,
    fate.fragments,
    fate.fragments / sum(fate.fragments) OVER (PARTITION BY sample_id) AS share
FROM assignment_summary AS fate
INNER JOIN samples USING (sample_id)
WHERE fate.fragments > 0
ORDER BY 2, 1, 3;
