-- The genes of a study that has not been tested, the most abundant first. One row per gene.
SELECT gene_id, genes.gene_name, avg(counts.count) AS mean_count
FROM counts
INNER JOIN genes USING (gene_id)
GROUP BY ALL
ORDER BY mean_count DESC, gene_id ASC;
