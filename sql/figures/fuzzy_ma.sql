-- Fold change against expression, with shared reads divided among their genes. One row per gene with reads.
SELECT
    gene_id,
    gene_name,
    mean_log2,
    log2fc,
    same,
    CASE
        WHEN abs(log2fc) <= hyperbola.c + hyperbola.a / (mean_log2 + hyperbola.b) THEN 'ordinary'
        WHEN same < 0.5 THEN 'changed'
        ELSE 'uncertain'
    END AS reading
FROM fuzzy_results
WHERE comparison = $comparison AND mean_log2 > 0
ORDER BY rank;
