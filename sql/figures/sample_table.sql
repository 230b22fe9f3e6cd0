-- The quality figures. One row per sample.
WITH totals AS (
    SELECT sample_id, sum(count)::DOUBLE AS counted FROM counts
    GROUP BY sample_id
)

SELECT sample_id, $level AS level, totals.counted, qc.* EXCLUDE (sample_id)
FROM qc
INNER JOIN samples USING (sample_id)
LEFT JOIN totals USING (sample_id)
ORDER BY level, sample_id;
