-- Differential expression of `target` against `reference`. One row per gene of `source`, best evidence first.
-- log2fc is target over reference, mean_count the mean normalised count of all fitted samples, and padj the
-- Benjamini-Hochberg adjustment over the tested genes. Where a statistic is NULL, `note` says why.
-- The methods are listed in udfs/tables/de.py, and each has a page in docs/methods.
-- Reads: _rna_apply, _rna_stored
CREATE OR REPLACE TEMP MACRO de(
    target := NULL, reference := NULL, variable := NULL, design := NULL, method := 'deseq2', prefilter := NULL,
    within := NULL, contrast := NULL, reduced := NULL, min_log2fc := 0, offsets := NULL,
    source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_tests AS (
    SELECT
        unnest(answer.texts['gene_id']) AS gene_id,
        unnest(answer.numbers['mean_count']) AS mean_count,
        unnest(answer.numbers['log2fc']) AS log2fc,
        unnest(answer.numbers['log2fc_se']) AS log2fc_se,
        unnest(answer.numbers['stat']) AS stat,
        unnest(answer.numbers['pvalue']) AS pvalue,
        unnest(answer.numbers['padj']) AS padj,
        unnest(answer.texts['note']) AS note,
        unnest(answer.numbers['log2fc_shrunk']) AS log2fc_shrunk
    FROM _rna_apply(
        'de',
        {
            'target': target, 'reference': reference, 'variable': variable, 'design': design, 'method': method,
            'prefilter': prefilter, 'within': within, 'contrast': contrast, 'reduced': reduced,
            'min_log2fc': min_log2fc
        },
        source, sheet, study, offsets := offsets
    ) AS answer
)

SELECT
    test.gene_id,
    gene.gene_name,
    test.* EXCLUDE (gene_id)
FROM _rna_tests AS test
LEFT JOIN _rna_stored('main.genes', 'gene_id, gene_name', study) AS gene ON test.gene_id = gene.gene_id
ORDER BY test.pvalue ASC NULLS LAST, test.padj ASC NULLS LAST, abs(test.stat) DESC, test.gene_id ASC;

COMMENT ON MACRO TABLE de IS  -- noqa: PRS
'Differential expression, one row per gene: log2fc of target over reference, its test, and a note where there is none.
target, reference: two levels of the variable, as in FROM de(''treated'', ''control'').
method: deseq2, edger_ql, edger_lrt, edger_exact, voom, voom_qw, bayseq, bayseq_norm or fisher.
min_log2fc: test for a change larger than this.';
