-- The p-values of the genes that had enough counts to be called. One row per twentieth that has any.
SELECT
    least(floor(pvalue * 20), 19) / 20 AS low,
    low + 0.05 AS high,
    count(*) AS genes
FROM de_results
WHERE comparison = $comparison AND padj IS NOT NULL
GROUP BY ALL
ORDER BY low;
