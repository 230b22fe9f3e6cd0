-- Principal components of the `top` most variable genes after the variance-stabilising transformation, as DESeq2's
-- plotPCA. One row per sample. The shares are each component's part of those genes' variance.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO pca(
    top := 500, dimensions := [1, 2], offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['x']) AS x,
    unnest(answer.numbers['y']) AS y,
    unnest(answer.numbers['x_share']) AS x_share,
    unnest(answer.numbers['y_share']) AS y_share
FROM _rna_apply('pca', { 'top': top, 'dimensions': dimensions }, source, sheet, study, offsets := offsets) AS answer;

COMMENT ON MACRO TABLE pca IS  -- noqa: PRS
'One row per sample: two principal components x and y, as DESeq2''s plotPCA, and each one''s share of the variance.';
