-- The p-values of the genes that could be called. One row per twentieth that has any.
-- Genes with a read or two have only a few possible p-values, whose spikes would look like a fault of the design.
SELECT
    least(floor(pvalue * 20), 19) / 20 AS low,
    low + 0.05 AS high,
    count(*) AS genes
FROM de_results
WHERE comparison = $comparison AND padj IS NOT NULL AND mean_count >= 5
GROUP BY ALL
ORDER BY low;
