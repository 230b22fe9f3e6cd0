-- No rows; but an error in a study of imported counts. What needs reads asks for NOT EXISTS of this, so as not to be
-- quietly empty. As a branch of a union it would be dropped whenever a query filters on a column.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.needs_reads AS
SELECT NULL::VARCHAR AS sample_id
FROM _rna.libraries
HAVING CASE
    WHEN NOT bool_or(kind = 'alignments')
        THEN error('This needs reads, but the study has only imported counts. Load alignments into a new study.')
END;
