-- Counts made comparable between samples, for plots: tests need the raw counts. One row per sample and gene.
-- The methods of norm_factors divide by the size factor, 'quantile' gives all samples one distribution (Bolstad et al.
-- 2003), and 'vst' is DESeq2's blind variance-stabilising transformation, on a log2 scale.
-- 'tin' takes out how expression depends on a gene's median transcript integrity, and 'ruvg' and 'ruvr' what
-- ruv_factors finds. All three scale by the upper quartile. 'degnorm' is the adjusted_count of degnorm().
-- Reads: _rna_apply, _rna_controls, _rna_input, _rna_literal, degnorm
CREATE OR REPLACE TEMP MACRO normalized(
    method := 'tmm', log_cpm := FALSE, offsets := NULL, source := NULL, sheet := NULL, study := NULL,
    tin := NULL, k := NULL, controls := NULL, variable := NULL, design := NULL
) AS TABLE
WITH _rna_own_tins AS (  -- noqa: ST03
    SELECT *
    FROM query(if(
        lower(method) = 'tin' AND tin IS NULL,
        format('FROM tin(study := {})', _rna_literal(study)),
        'SELECT NULL AS sample_id, NULL AS gene_id, NULL AS tin LIMIT 0'
    ))
),

_rna_measures AS (  -- noqa: ST03
    SELECT
        given.sample_id::VARCHAR AS sample_id,
        given.gene_id::VARCHAR AS gene_id,
        median(given.tin::DOUBLE) AS measure
    FROM _rna_input(
        'tin', coalesce(tin, '_rna_own_tins'), NULL, study, needed := ['sample_id', 'gene_id', 'tin']
    ) AS given
    WHERE given.tin::DOUBLE != 0
    GROUP BY ALL
    UNION ALL
    SELECT *
    FROM query(if(
        lower(method) = 'degnorm',
        format(
            'SELECT sample_id, gene_id, adjusted_count FROM degnorm(source := {}, sheet := {}, study := {})',
            _rna_literal(source), _rna_literal(sheet), _rna_literal(study)
        ),
        'SELECT NULL, NULL, NULL LIMIT 0'
    ))
),

_rna_matrix AS MATERIALIZED (
    SELECT
        answer.texts['sample_id'] AS sample_ids,
        answer.texts['gene_id'] AS gene_ids,
        answer.numbers['value'] AS cells,
        len(answer.texts['gene_id']) AS genes
    FROM _rna_apply(
        'normalized',
        {
            'method': method, 'log_cpm': log_cpm, 'tin': tin, 'k': k, 'controls': _rna_controls(controls, study),
            'variable': variable, 'design': design
        },
        source, sheet, study, offsets := offsets, measures := '_rna_measures'
    ) AS answer
)

SELECT
    unnest(flatten(list_transform(matrix.sample_ids, lambda id: repeat([id], matrix.genes)))) AS sample_id,
    unnest(repeat(matrix.gene_ids, len(matrix.sample_ids))) AS gene_id,
    unnest(matrix.cells) AS value
FROM _rna_matrix AS matrix;

COMMENT ON MACRO TABLE normalized IS  -- noqa: PRS
'One row per sample and gene: value, the count made comparable between samples. For plots, not for tests.';
