-- The share of the fitted genes in which degradation alone makes the two sides of a comparison differ by a fifth.
-- Reads: degradation, findings
SELECT avg((abs(gene.degradation_log2fc) > log2(1.2))::INTEGER) AS share
FROM findings AS gene
SEMI JOIN degradation AS loss ON gene.gene_id = loss.gene_id AND loss.di IS NOT NULL
WHERE gene.comparison = $comparison;
