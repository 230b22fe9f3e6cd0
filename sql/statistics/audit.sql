-- Reads: _rna_apply, _rna_audit_losses, _rna_audit_sharing, _rna_call_row, _rna_corrected_counts, _rna_strays, de
-- Reads: adjust_pvalues
CREATE OR REPLACE TEMP MACRO audit(
    target := NULL, reference := NULL, variable := NULL, design := NULL, method := 'deseq2', within := NULL,
    contrast := NULL, fdr := 0.05, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_shared AS MATERIALIZED (SELECT * FROM _rna_audit_sharing(sheet, study)),

_rna_lost AS MATERIALIZED (SELECT * FROM _rna_audit_losses(sheet, study)),

_rna_corrected AS MATERIALIZED (SELECT * FROM _rna_corrected_counts('_rna_shared', '_rna_lost', sheet, study)),

_rna_plain AS MATERIALIZED (
    SELECT * FROM de(
        target, reference, variable, design, method, within := within, contrast := contrast, sheet := sheet,
        study := study
    )
),

_rna_again AS MATERIALIZED (
    SELECT * FROM de(
        target, reference, variable, design, method, within := within, contrast := contrast, sheet := sheet,
        study := study, source := '_rna_corrected', offsets := '_rna_corrected'
    )
),

_rna_beyond AS MATERIALIZED (
    SELECT
        test.gene_id,
        test.log2fc,
        stray.rival_id,
        stray.stray_log2fc,
        if(test.padj IS NULL, NULL, _rna_call_row(
            'partial_pvalues', [test.pvalue, greatest(1 - coalesce(stray.stray_log2fc, 0) / abs(test.log2fc), 0)]
        )[1]) AS pvalue
    FROM _rna_again AS test
    LEFT JOIN _rna_strays('_rna_shared', '_rna_again', '_rna_plain', 0.35) AS stray ON test.gene_id = stray.gene_id
)

SELECT
    plain.*,
    CASE
        WHEN plain.padj < fdr AND test.adjusted < fdr THEN 'holds'
        WHEN plain.padj < fdr THEN 'doubtful'
        WHEN test.adjusted < fdr THEN 'hidden'
        ELSE 'unchanged'
    END AS verdict,
    CASE
        WHEN verdict = 'doubtful' AND test.stray_log2fc > 0.1
            THEN 'The change may come from reads of ' || test.rival_id || '.'
        WHEN verdict = 'doubtful' THEN 'The change may come from degradation.'
    END AS caveats,
    test.log2fc AS corrected_log2fc,
    test.adjusted AS corrected_padj
FROM _rna_plain AS plain
INNER JOIN adjust_pvalues('_rna_beyond') AS test ON plain.gene_id = test.gene_id
ORDER BY plain.pvalue ASC NULLS LAST, plain.gene_id ASC;

COMMENT ON MACRO TABLE audit IS  -- noqa: PRS
'The columns of de, each change checked against shared reads, degradation and silent copies: a verdict, and caveats.';
