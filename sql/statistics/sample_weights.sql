-- How far each sample can be trusted: the quality weights of de's method 'voom_qw' (Liu et al. 2015).
-- One row per sample. The weights multiply to 1, and a sample with 0.5 has twice the usual variance about the design.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO sample_weights(
    variable := NULL, design := NULL, prefilter := NULL, offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['weight']) AS weight
FROM _rna_apply(
    'sample_weights', { 'variable': variable, 'design': design, 'prefilter': prefilter },
    source, sheet, study, offsets := offsets
) AS answer;

COMMENT ON MACRO TABLE sample_weights IS  -- noqa: PRS
'One row per sample: its quality weight, as voom_qw uses it. Below 1 is noisier than the others.';
