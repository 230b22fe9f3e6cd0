-- The libraries that were loaded from alignments, numbered within each sample.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.read_libraries AS
SELECT
    library_key,
    sample_id,
    has_alignments,
    strand,
    reference IS NOT DISTINCT FROM 'transcriptome' AS on_transcripts,
    row_number() OVER (PARTITION BY sample_id ORDER BY library_key) - 1 AS replicate
FROM _rna.libraries
WHERE kind = 'alignments';
