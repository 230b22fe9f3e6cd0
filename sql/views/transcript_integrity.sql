-- The rows of `tin()`, zeros too.
-- Reads: integrity, needs_genome, read_libraries, stored_exons, stored_genes, stored_transcripts
CREATE OR REPLACE VIEW _rna.transcript_integrity AS
WITH models AS (
    SELECT gene_key, transcript_key, transcript_id FROM _rna.transcripts
    UNION ALL
    SELECT DISTINCT gene_key, -1 AS transcript_key, NULL AS transcript_id FROM _rna.exons
    WHERE transcript_key IS NULL
)

SELECT l.sample_id, m.transcript_id, g.gene_id, coalesce(i.tin, 0) AS tin
FROM _rna.read_libraries AS l
CROSS JOIN models AS m
INNER JOIN _rna.genes AS g ON m.gene_key = g.gene_key
LEFT JOIN _rna.integrity AS i
    ON l.sample_id = i.sample_id AND m.gene_key = i.gene_key AND m.transcript_key = coalesce(i.transcript_key, -1)
WHERE l.replicate = 0
    AND NOT EXISTS (SELECT 1 FROM _rna.needs_genome);
