-- A map of the samples, as limma's plotMDS draws it from TMM-normalised log2 counts per million. One row per sample.
-- A distance is the root mean square of the `top` largest log2 fold changes between two samples. The shares are each
-- axis's part of the variance.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO mds(
    top := 500, dimensions := [1, 2], genes := 'pairwise', variable := NULL, prefilter := TRUE, offsets := NULL,
    source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['x']) AS x,
    unnest(answer.numbers['y']) AS y,
    unnest(answer.numbers['x_share']) AS x_share,
    unnest(answer.numbers['y_share']) AS y_share
FROM _rna_apply(
    'mds', { 'top': top, 'dimensions': dimensions, 'genes': genes, 'variable': variable, 'prefilter': prefilter },
    source, sheet, study, offsets := offsets
) AS answer;

COMMENT ON MACRO TABLE mds IS  -- noqa: PRS
'One row per sample: x and y in leading log2 fold changes, as limma''s plotMDS, and each axis''s share of the variance.';
