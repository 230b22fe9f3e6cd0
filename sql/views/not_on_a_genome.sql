-- One row: the words of the refusal if the study's reads were aligned to transcripts, and otherwise NULL.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.not_on_a_genome AS
SELECT
    CASE
        WHEN bool_or(reference = 'transcriptome')
            THEN 'This needs reads that were aligned to a genome, but the study''s were aligned to transcripts.'
    END AS refusal
FROM _rna.libraries;
