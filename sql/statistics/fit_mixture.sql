-- The mixture model of a titration (Holloway et al. 2006), as limma's fitmixture on voom's log2 counts per million.
-- One row per expressed gene. m is the log2 ratio of the source that `proportion` measures over the other, a their
-- mean log2 abundance, and stdev the noise around the curve. `bounded` marks an m that a fit without a pure source
-- would have driven beyond what the libraries can measure.
-- `per` and `leave_out` each add a column, with one fit for each of its values, all on the same genes.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO fit_mixture(
    proportion := 'proportion', per := NULL, leave_out := NULL, variable := NULL, min_cpm := 1, min_samples := NULL,
    source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_fits AS MATERIALIZED (
    SELECT answer.texts, answer.numbers, len(answer.texts['gene_id']) AS genes
    FROM _rna_apply(
        'fit_mixture',
        {
            'proportion': proportion, 'per': per, 'leave_out': leave_out, 'variable': variable, 'min_cpm': min_cpm,
            'min_samples': min_samples
        },
        source, sheet, study
    ) AS answer
),

_rna_genes_fitted AS (  -- noqa: ST03
    SELECT
        unnest(flatten(list_transform(fits.texts['level'], lambda name: repeat([name], fits.genes)))) AS level,
        unnest(flatten(list_transform(fits.texts['comparison'], lambda name: repeat([name], fits.genes))))
            AS comparison,
        unnest(repeat(fits.texts['gene_id'], len(fits.texts['level']))) AS gene_id,
        unnest(fits.numbers['a']) AS a,
        unnest(fits.numbers['m']) AS m,
        unnest(fits.numbers['stdev']) AS stdev,
        unnest(fits.numbers['bounded']) = 1 AS bounded
    FROM _rna_fits AS fits
)

SELECT *
FROM query(concat(
    'SELECT ',
    'level AS "' || replace(nullif(per::VARCHAR, ''), '"', '""') || '", ',
    if(leave_out IS NULL, '', 'comparison, '),
    'gene_id, a, m, stdev, bounded FROM _rna_genes_fitted'
));

COMMENT ON MACRO TABLE fit_mixture IS  -- noqa: PRS
'The mixture model of a titration, one row per expressed gene: a, the sources'' log2 ratio m, and the noise stdev.';
