-- Fold change and its evidence. One row per tested gene. A p-value can be too small to tell from 0.
SELECT gene_id, gene_name, log2fc, -log10(greatest(pvalue, 1e-300)) AS evidence, padj, verdict
FROM $findings
WHERE comparison = $comparison AND pvalue IS NOT NULL AND log2fc IS NOT NULL
ORDER BY pvalue, gene_id;
