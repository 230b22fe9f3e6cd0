-- `tests`, rows of de(), as edgeR's topTags(n = Inf) has them: one row per gene that passed the filter, best first.
-- `abundances` are the rows of dispersions(method := 'edger').
SELECT
    t.gene_id,
    t.gene_name,
    t.log2fc AS "logFC",  -- noqa: RF06
    a.abundance AS "logCPM",  -- noqa: RF06
    t.stat,
    t.pvalue AS "PValue",  -- noqa: RF06
    t.padj AS "FDR"  -- noqa: RF06
FROM tests AS t
INNER JOIN abundances AS a ON t.gene_id = a.gene_id
ORDER BY t.pvalue ASC NULLS LAST, abs(t.log2fc) DESC, t.gene_id ASC;
