-- The samples that a function fits: those of `sheet` that the study does not exclude. One row per sample.
-- Reads: _rna_input, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_fitted(sheet, study) AS TABLE
SELECT listed.sample_id::VARCHAR AS sample_id FROM _rna_input('sheet', sheet, 'samples', study) AS listed
EXCEPT
SELECT left_out.sample_id FROM _rna_stored('_rna.excluded_samples', 'sample_id', study) AS left_out;
