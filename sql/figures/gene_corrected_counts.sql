-- A gene's counts, corrected for degradation and for depth. One row per fitted sample.
SELECT counted.gene_id, sample_id, $level AS level, counted.value AS count
FROM normalized('deseq2', offsets := 'degradation') AS counted
INNER JOIN samples USING (sample_id)
WHERE counted.gene_id IN (SELECT unnest($genes))
ORDER BY 1, 3, 2;
