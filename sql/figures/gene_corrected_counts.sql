-- A gene's counts, corrected for degradation and for depth. One row per fitted sample, if the gene has enough reads.
SELECT loss.gene_id, sample_id, $level AS level, loss.adjusted_count AS count
FROM degradation AS loss
INNER JOIN samples USING (sample_id)
WHERE loss.gene_id IN (SELECT unnest($genes)) AND loss.adjusted_count IS NOT NULL
ORDER BY 1, 3, 2;
