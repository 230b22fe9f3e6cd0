-- Fold change against expression. One row per gene with counts.
SELECT gene_id, gene_name, mean_count, log2fc, padj, verdict
FROM $findings
WHERE comparison = $comparison AND mean_count > 0 AND log2fc IS NOT NULL
ORDER BY pvalue NULLS LAST, gene_id;
