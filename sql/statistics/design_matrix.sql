-- The model matrix that `de` would fit. One row per sample and coefficient.
-- The coefficients are named as in R, and these are the names that `contrast` takes.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO design_matrix(design := NULL, variable := NULL, sheet := NULL, study := NULL) AS TABLE
WITH _rna_no_counts AS (  -- noqa: ST03
    SELECT
        NULL AS sample_id,
        NULL AS gene_id,
        NULL AS count
    WHERE FALSE
)

SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.texts['coefficient']) AS coefficient,
    unnest(answer.numbers['value']) AS value
FROM _rna_apply('design_matrix', { 'design': design, 'variable': variable }, '_rna_no_counts', sheet, study) AS answer;

COMMENT ON MACRO TABLE design_matrix IS  -- noqa: PRS
'One row per sample and coefficient of the design: the model matrix, with the names that contrast := takes.';
