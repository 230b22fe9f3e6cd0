-- The libraries that were loaded from alignments. Views that need reads go through it, so that on a study of imported
-- counts they say so, where they would otherwise be quietly empty.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.read_libraries AS
SELECT library_key, sample_id, row_number() OVER (PARTITION BY sample_id ORDER BY library_key) - 1 AS replicate
FROM _rna.libraries
WHERE records IS NOT NULL;
