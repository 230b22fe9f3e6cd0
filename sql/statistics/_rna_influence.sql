-- How far each sample's log count moves the log fold change of a comparison. One row per fitted sample.
-- `options` has the comparison, and the method and rate that `audit` was given, which are checked here.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO _rna_influence(options, sheet, study) AS TABLE
SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['weight']) AS weight,
    answer.texts['method'][1] AS method
FROM _rna_apply('sample_influence', options, NULL, sheet, study) AS answer;
