-- A gene's mean depth in 60 stretches from its 5' end, over the size factor. One row per fitted sample and stretch.
WITH runs AS (
    SELECT *, ceil(max(stop) OVER (PARTITION BY gene_id) / 60)::INTEGER AS width
    FROM coverage
    WHERE gene_id IN (SELECT unnest($genes))
),

pieces AS (
    SELECT *, unnest(generate_series((start - 1) // width, (stop - 1) // width)) AS stretch FROM runs
),

stretches AS (
    SELECT
        gene_id,
        sample_id,
        (greatest(min(start), stretch * width + 1) + least(max(stop), (stretch + 1) * width)) / 2 AS position,
        weighted_avg(depth, least(stop, (stretch + 1) * width) - greatest(start - 1, stretch * width)) AS depth
    FROM pieces
    GROUP BY gene_id, sample_id, stretch, width
)

SELECT seen.gene_id, sample_id, $level AS level, seen.position, seen.depth / scale.size_factor AS depth
FROM stretches AS seen
INNER JOIN norm_factors('deseq2') AS scale USING (sample_id)
INNER JOIN samples USING (sample_id)
ORDER BY 1, 2, 4;
