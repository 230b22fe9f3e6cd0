-- `de`, with each change checked against the three ways in which reads mislead: reads that are shared with another
-- gene, degradation, and silent copies. One row per gene: those that hold first, then the hidden and the doubtful.
-- The steps below gather what the input allows, `_rna_evidence` weighs it, and `_rna_verdicts` has the rules.
-- Reads: _rna_audit_loci, _rna_audit_losses, _rna_audit_sharing, _rna_evidence, _rna_influence, _rna_obstacles
-- Reads: _rna_retest, _rna_verdicts, de
-- noqa: disable=ST03
CREATE OR REPLACE TEMP MACRO audit(
    target := NULL, reference := NULL, variable := NULL, design := NULL, method := 'deseq2', within := NULL,
    contrast := NULL, fdr := 0.05, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_in_the_way AS MATERIALIZED (SELECT * FROM _rna_obstacles(sheet, study)),

_rna_silent AS MATERIALIZED (SELECT * FROM _rna_audit_loci('_rna_in_the_way', sheet, study)),

_rna_shared AS MATERIALIZED (SELECT * FROM _rna_audit_sharing('_rna_in_the_way', '_rna_silent', sheet, study)),

_rna_lost AS MATERIALIZED (SELECT * FROM _rna_audit_losses('_rna_in_the_way', sheet, study)),

_rna_weights AS MATERIALIZED (
    SELECT * FROM _rna_influence(
        {
            'target': target, 'reference': reference, 'variable': variable, 'design': design, 'within': within,
            'contrast': contrast, 'method': method, 'fdr': fdr
        },
        sheet, study
    )
),

-- The tests get their method from here, so that they wait for it to be checked.
_rna_checked AS (SELECT any_value(fitted.method) AS method FROM _rna_weights AS fitted),

_rna_first AS MATERIALIZED (
    SELECT * FROM de(
        target, reference, variable, design, (SELECT checked.method FROM _rna_checked AS checked), within := within,
        contrast := contrast, sheet := sheet, study := study
    )
),

_rna_second AS MATERIALIZED (
    SELECT * FROM _rna_retest(
        target, reference, variable, design, (SELECT checked.method FROM _rna_checked AS checked), within,
        contrast, '_rna_shared', '_rna_lost', sheet, study
    )
),

_rna_weighed AS MATERIALIZED (
    SELECT * FROM _rna_evidence(
        '_rna_first', '_rna_second', '_rna_weights', '_rna_shared', '_rna_lost', '_rna_silent', study
    )
)

SELECT * FROM _rna_verdicts('_rna_first', '_rna_weighed', '_rna_in_the_way', fdr, study);

COMMENT ON MACRO TABLE audit IS  -- noqa: PRS
'The columns of de, with each change checked against shared reads, degradation and silent copies: a verdict (holds,
doubtful, hidden or unchanged), caveats in words, the corrected test, and what could not be checked.';
