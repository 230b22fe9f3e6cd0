-- Factors of unwanted variation (Risso et al. 2014), to join to the samples and add to a design.
-- One row per sample, with the columns w1 to wk. 'ruvg' finds them in control genes, and 'ruvr' in the residuals of
-- the design.
-- Reads: _rna_apply, _rna_controls
CREATE OR REPLACE TEMP MACRO ruv_factors(
    method := 'ruvr', k := 1, controls := NULL, variable := NULL, design := NULL,
    offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_factors AS MATERIALIZED (  -- noqa: ST03
    SELECT answer.texts, answer.numbers
    FROM _rna_apply(
        'ruv_factors',
        {
            'method': method, 'k': k, 'controls': _rna_controls(controls, study),
            'variable': variable, 'design': design
        },
        source, sheet, study, offsets := offsets
    ) AS answer
)

SELECT *
FROM query(
    'SELECT unnest(texts[''sample_id'']) AS sample_id'
    || list_aggregate(
        list_transform(
            generate_series(1, least(greatest(try_cast(k AS INTEGER), 1), 1000)),
            lambda n: format(', unnest(numbers[''w{0}'']) AS w{0}', n)
        ),
        'string_agg', ''
    )
    || ' FROM _rna_factors'
);

COMMENT ON MACRO TABLE ruv_factors IS  -- noqa: PRS
'One row per sample: w1 to wk, its factors of unwanted variation by the method ruvg or ruvr. Use them as covariates.';
