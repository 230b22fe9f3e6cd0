-- A gene's counts with the reads that were lost to degradation put back, divided by DESeq2's size factors of those.
-- One row per fitted sample.
WITH corrected AS (  -- noqa: ST03
    SELECT sample_id, gene_id, counts.count / exp(loss.log_offset) AS count
    FROM counts
    INNER JOIN degradation AS loss USING (sample_id, gene_id)
)

SELECT counted.gene_id, sample_id, $level AS level, counted.value AS count
FROM normalized('deseq2', source := 'corrected') AS counted
INNER JOIN samples USING (sample_id)
WHERE counted.gene_id IN (SELECT unnest($genes))
ORDER BY 1, 3, 2;
