-- Splits mixed samples into a source whose samples have the level `pure`, and a second one. One row per sample that is
-- of neither `pure` nor `other`: `proportion` is the share of its counted fragments that come from the second source.
-- 'demix' and 'isopure' know the first source only; 'nnls' needs the second too, as the level `other`.
-- With `profiles`, one row per such sample and expressed gene: `cpm` is the second source's expression in that sample.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO deconvolve(
    pure, other := NULL, method := NULL, variable := NULL, profiles := FALSE, min_cpm := 1,
    source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_parts AS MATERIALIZED (
    SELECT answer.texts, answer.numbers, coalesce(len(answer.texts['gene_id']), 1) AS genes
    FROM _rna_apply(
        'deconvolve',
        {
            'pure': pure, 'other': other, 'method': method, 'variable': variable, 'profiles': profiles,
            'min_cpm': min_cpm
        },
        source, sheet, study
    ) AS answer
),

_rna_rows AS (
    SELECT
        unnest(flatten(list_transform(parts.texts['sample_id'], lambda id: repeat([id], parts.genes)))) AS sample_id,
        unnest(flatten(list_transform(parts.numbers['proportion'], lambda own: repeat([own], parts.genes))))
            AS proportion,
        unnest(repeat(parts.texts['gene_id'], len(parts.texts['sample_id']))) AS gene_id,
        unnest(parts.numbers['cpm']) AS cpm
    FROM _rna_parts AS parts
)

SELECT COLUMNS(lambda name: profiles::VARCHAR IN ('true', '1') OR name IN ('sample_id', 'proportion'))  -- noqa: PRS
FROM _rna_rows;

COMMENT ON MACRO TABLE deconvolve IS  -- noqa: PRS
'One row per mixed sample: the proportion of the source that is not pure. With profiles := true, its cpm by gene.';
