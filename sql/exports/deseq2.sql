-- `tests`, rows of de(), as DESeq2's results() has them: one row per gene, in the order of the count matrix.
SELECT
    t.gene_id,
    t.gene_name,
    t.mean_count AS "baseMean",  -- noqa: RF06
    t.log2fc AS "log2FoldChange",  -- noqa: RF06
    t.log2fc_se AS "lfcSE",  -- noqa: RF06
    t.stat,
    t.pvalue,
    t.padj
FROM tests AS t
LEFT JOIN _rna.genes AS g ON t.gene_id = g.gene_id
ORDER BY g.gene_key;
