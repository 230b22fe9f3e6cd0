-- No rows; but an error if several studies are attached and none is named.
-- Reads: _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_one_study(study) AS TABLE
SELECT NULL::VARCHAR AS sample_id
FROM _rna_stored('_rna.attached_studies', 'studies, refusal', study) AS attached
WHERE CASE WHEN study IS NULL AND attached.studies::INTEGER > 1 THEN error(attached.refusal) END;
