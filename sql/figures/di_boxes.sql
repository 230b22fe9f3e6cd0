-- The spread of the degradation index over the fitted genes. One row per sample.
SELECT
    sample_id,
    $level AS level,
    quantile_cont(loss.di, 0.05) AS low,
    quantile_cont(loss.di, 0.25) AS lower_quartile,
    median(loss.di) AS median,
    quantile_cont(loss.di, 0.75) AS upper_quartile,
    quantile_cont(loss.di, 0.95) AS high
FROM degradation AS loss
INNER JOIN samples USING (sample_id)
WHERE loss.di IS NOT NULL
GROUP BY ALL
ORDER BY 2, 1;
