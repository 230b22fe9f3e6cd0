-- A gene's mean depth in 60 stretches from its 5' end, over the size factor. One row per fitted sample and stretch.
-- For `corrected`, the reads that a sample has lost are put back where it falls short of the best-kept samples' shape.
-- So its area is that of the corrected count, and an intact sample keeps its own curve.
WITH runs AS (
    SELECT *, ceil(max(stop) OVER (PARTITION BY gene_id) / 60)::INTEGER AS width
    FROM coverage
    WHERE list_contains($genes, gene_id)
),

pieces AS (
    SELECT *, unnest(generate_series((start - 1) // width, (stop - 1) // width)) AS stretch FROM runs
),

stretches AS (
    SELECT
        gene_id,
        sample_id,
        (stretch * width + 1 + least(max(stop), (stretch + 1) * width)) / 2 AS position,
        weighted_avg(depth, least(stop, (stretch + 1) * width) - greatest(start - 1, stretch * width)) AS depth
    FROM pieces
    GROUP BY gene_id, sample_id, stretch, width
),

losses AS (
    SELECT sample_id, gene_id, exp(coalesce(loss.log_offset, 0)) AS kept, counts.count / kept AS count
    FROM counts
    LEFT JOIN $degradation AS loss USING (sample_id, gene_id)
),

curves AS (
    SELECT
        stretches.*,
        plain.size_factor,
        sum(depth) OVER curve AS area,
        area / kept AS whole_area,
        if(kept >= 0.9 * max(kept) OVER (PARTITION BY gene_id), depth, 0) AS model_depth
    FROM stretches
    INNER JOIN losses USING (sample_id, gene_id)
    INNER JOIN norm_factors('deseq2') AS plain USING (sample_id)
    WINDOW curve AS (PARTITION BY gene_id, sample_id)
),

shortfalls AS (
    SELECT
        *,
        sum(model_depth) OVER (PARTITION BY gene_id, position) / sum(model_depth) OVER (PARTITION BY gene_id) AS shape,
        greatest(whole_area * shape - depth, 0) AS shortfall
    FROM curves
),

refilled AS (
    SELECT *, shortfall / nullif(sum(shortfall) OVER (PARTITION BY gene_id, sample_id), 0) AS share FROM shortfalls
)

SELECT
    seen.gene_id,
    sample_id,
    $level AS level,
    seen.position,
    seen.depth / seen.size_factor AS depth,
    (seen.depth + (seen.whole_area - seen.area) * coalesce(seen.share, 0)) / corrected.size_factor AS corrected
FROM refilled AS seen
-- Lost reads lower a sample's size factor too.
INNER JOIN norm_factors('deseq2', source := 'losses') AS corrected USING (sample_id)
INNER JOIN samples USING (sample_id)
ORDER BY seen.gene_id, sample_id, seen.position;
