-- A gene's mean depth without degradation, in 60 stretches from its 5' end. One row per fitted sample and stretch.
-- Lost reads lower a sample's size factor too, so it is taken from the corrected counts.
WITH corrected AS (  -- noqa: ST03
    SELECT sample_id, gene_id, counts.count / exp(loss.log_offset) AS count
    FROM counts
    INNER JOIN degradation AS loss USING (sample_id, gene_id)
),

bases AS (
    SELECT *, (position - 1) // ceil(max(position) OVER (PARTITION BY gene_id) / 60)::INTEGER AS stretch
    FROM restored_coverage($genes)
),

stretches AS (
    SELECT gene_id, sample_id, avg(position) AS position, avg(restored) AS depth
    FROM bases
    GROUP BY gene_id, sample_id, stretch
)

SELECT seen.gene_id, sample_id, $level AS level, seen.position, seen.depth / scale.size_factor AS depth
FROM stretches AS seen
INNER JOIN norm_factors('deseq2', source := 'corrected') AS scale USING (sample_id)
INNER JOIN samples USING (sample_id)
ORDER BY 1, 2, 4;
