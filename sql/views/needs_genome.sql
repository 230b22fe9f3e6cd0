-- No rows; but an error unless the study's reads were aligned to a genome. It is used as `needs_reads` is.
-- Reads: needs_reads, not_on_a_genome
CREATE OR REPLACE VIEW _rna.needs_genome AS
SELECT sample_id FROM _rna.needs_reads
UNION ALL
SELECT NULL::VARCHAR AS sample_id
FROM _rna.not_on_a_genome
WHERE CASE WHEN refusal IS NOT NULL THEN error(refusal) END;
