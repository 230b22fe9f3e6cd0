-- The degradation index, with the genes in order of their mean and pooled into at most 100 bands.
-- One row per sample and band.
WITH bands AS (
    SELECT gene_id, ntile(100) OVER (ORDER BY avg(di), gene_id) AS band
    FROM degradation
    WHERE di IS NOT NULL
    GROUP BY gene_id
)

SELECT sample_id, $level AS level, bands.band, count(*) AS genes, avg(loss.di) AS di
FROM degradation AS loss
INNER JOIN bands USING (gene_id)
INNER JOIN samples USING (sample_id)
GROUP BY ALL
ORDER BY 2, 1, 3;
