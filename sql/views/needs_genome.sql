-- No rows; but an error unless the study's reads were aligned to a genome. It is used as `needs_reads` is.
-- Reads: needs_reads, stored_libraries
CREATE OR REPLACE VIEW _rna.needs_genome AS
SELECT sample_id FROM _rna.needs_reads
UNION ALL
SELECT NULL::VARCHAR AS sample_id
FROM _rna.libraries
HAVING CASE
    WHEN bool_or(reference = 'transcriptome')
        THEN error('This needs reads that were aligned to a genome, but the study''s were aligned to transcripts.')
END;
