-- The normalised counts that a gene's reads allow. One row per fitted sample.
SELECT fuzzy.gene_id, sample_id, $level AS level, greatest(fuzzy.a, 0) AS a, fuzzy.b, fuzzy.c, fuzzy.d
FROM normalized_trapezoids() AS fuzzy
INNER JOIN samples USING (sample_id)
WHERE fuzzy.gene_id IN (SELECT unnest($genes))
ORDER BY 1, 3, 2;
