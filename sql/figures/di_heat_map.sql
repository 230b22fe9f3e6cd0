-- The degradation index, with the genes in order of their mean in the first group, and pooled into at most 100 bands.
-- One row per sample and band.
WITH losses AS (
    SELECT sample_id, $level AS level, loss.gene_id, loss.di, min($level) OVER () AS first_level
    FROM degradation AS loss
    INNER JOIN samples USING (sample_id)
    WHERE loss.di IS NOT NULL
),

bands AS (
    SELECT
        gene_id,
        ntile(100) OVER (
            ORDER BY round(avg(di) FILTER (level = first_level), 2), round(avg(di), 6), gene_id
        ) AS band
    FROM losses
    GROUP BY gene_id
)

SELECT losses.sample_id, losses.level, bands.band, count(*) AS genes, avg(losses.di) AS di
FROM losses
INNER JOIN bands USING (gene_id)
GROUP BY ALL
ORDER BY losses.level, losses.sample_id, bands.band;
