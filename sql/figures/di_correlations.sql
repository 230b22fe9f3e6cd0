-- Pearson's correlation of two samples' degradation indices over the fitted genes. One row per pair of samples.
-- It is NULL for a sample whose index is the same in all genes, but for the rounding of the fit.
WITH centred AS (
    SELECT sample_id, gene_id, di - avg(di) OVER (PARTITION BY sample_id) AS di
    FROM degradation
    WHERE di IS NOT NULL
),

profiles AS (
    SELECT sample_id, $level AS level, list(centred.di ORDER BY centred.gene_id) AS di, stddev(centred.di) AS spread
    FROM centred
    INNER JOIN samples USING (sample_id)
    GROUP BY ALL
)

SELECT
    one.sample_id,
    other.sample_id AS other_id,
    if(least(one.spread, other.spread) > 1e-4, list_cosine_similarity(one.di, other.di), NULL) AS correlation
FROM profiles AS one
CROSS JOIN profiles AS other
ORDER BY one.level, one.sample_id, other.level, other.sample_id;
