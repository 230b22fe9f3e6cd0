-- No rows; but an error in a study of imported counts. What needs reads appends this, so as not to be quietly empty.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.needs_reads AS
SELECT NULL::VARCHAR AS sample_id
FROM _rna.libraries
HAVING CASE
    WHEN NOT bool_or(kind = 'alignments')
        THEN error('This needs reads, but the study has only imported counts. Load alignments into a new study.')
END;
