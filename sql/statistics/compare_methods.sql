-- Every one of `methods` on every one of `comparisons`, each written 'TARGET:REFERENCE', as Holik et al. (2017) ran
-- them: genes are filtered once, on all samples, and each test then sees only the samples of its two groups.
-- One row per comparison, method and expressed gene. `test` is 'de' or 'diff_splice', which has no log2fc.
-- Reads: _rna_compared
CREATE OR REPLACE TEMP MACRO compare_methods(
    comparisons, methods, test := 'de', variable := NULL, design := NULL, min_cpm := NULL, min_samples := NULL,
    offsets := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT tested.comparison, tested.method, tested.gene_id, tested.log2fc, tested.pvalue, tested.padj
FROM _rna_compared(
    {
        'comparisons': comparisons, 'methods': methods, 'test': test, 'variable': variable, 'design': design,
        'min_cpm': min_cpm, 'min_samples': min_samples, 'proportion': ''
    },
    test, offsets, source, sheet, study
) AS tested;

COMMENT ON MACRO TABLE compare_methods IS  -- noqa: PRS
'Several methods of de or diff_splice on several comparisons: one row per comparison, method and expressed gene.';
