-- The findings of a comparison, best evidence first. One row per gene.
SELECT
    gene_id,
    gene_name,
    verdict,
    mean_count,
    log2fc,
    padj,
    corrected_log2fc,
    corrected_padj,
    coalesce(caveats, note) AS remarks,
    coalesce(copy_of, shares_with) AS shares_with
FROM $findings
WHERE comparison = $comparison
ORDER BY verdict = 'unchanged' ASC, pvalue ASC NULLS LAST, abs(stat) DESC, gene_id ASC;
