-- How much replicates vary. One row per gene with counts.
SELECT gene_id, mean_count, genewise, trend, final
FROM dispersions(variable := $variable, design := $design)
WHERE mean_count > 0 AND genewise > 0
ORDER BY gene_id;
