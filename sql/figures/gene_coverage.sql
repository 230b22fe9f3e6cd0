-- A gene's mean depth in 60 stretches from its 5' end, over the size factor. One row per fitted sample and stretch.
-- `corrected` is restored_coverage(), to which each stretch is one position.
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
        stretch + 1 AS place,
        (stretch * width + 1 + least(max(stop), (stretch + 1) * width)) / 2 AS position,
        weighted_avg(depth, least(stop, (stretch + 1) * width) - greatest(start - 1, stretch * width)) AS depth
    FROM pieces
    GROUP BY gene_id, sample_id, stretch, width
),

losses AS (
    SELECT sample_id, gene_id, coalesce(loss.log_offset, 0) AS lost, counts.count / exp(lost) AS count
    FROM counts
    LEFT JOIN $degradation AS loss USING (sample_id, gene_id)
),

coarse AS (SELECT sample_id, gene_id, place AS start, place AS stop, depth FROM stretches),  -- noqa: ST03

offsets AS (  -- noqa: ST03
    SELECT sample_id, gene_id, lost AS log_offset FROM losses
    WHERE sample_id NOT IN (SELECT excluded.sample_id FROM _rna.excluded_samples AS excluded)
)

SELECT
    gene_id,
    sample_id,
    $level AS level,
    stretches.position,
    stretches.depth / plain.size_factor AS depth,
    whole.restored / corrected.size_factor AS corrected
FROM stretches
INNER JOIN restored_coverage($genes, 'offsets', 'coarse') AS whole (sample_id, gene_id, place)
    USING (sample_id, gene_id, place)
INNER JOIN norm_factors('deseq2') AS plain USING (sample_id)
-- Lost reads lower a sample's size factor too.
INNER JOIN norm_factors('deseq2', source := 'losses') AS corrected USING (sample_id)
INNER JOIN samples USING (sample_id)
ORDER BY gene_id, sample_id, stretches.position;
