-- Differential expression that reads shared between genes cannot explain. It is DESeq2's test of EM counts, with two
-- guards:
--   1. Each gene's counts are divided by its overdispersion, so that a share which EM had to guess carries no weight.
--   2. An aligner gives some shared reads to the wrong gene outright, and these strays change as their true gene does.
--      Up to `strays` times the fragments shared with a rival may be among a gene's own. Only the part of the gene's
--      change that they cannot explain is tested.
-- One row per gene, best evidence first.
-- Reads: _rna_call_row, _rna_fitted, _rna_hit_cells, _rna_hits, _rna_sharing, _rna_stored, _rna_strays
-- Reads: adjust_pvalues, de
CREATE OR REPLACE TEMP MACRO ambiguity_de(
    target := NULL, reference := NULL, variable := NULL, design := NULL, within := NULL, contrast := NULL,
    strays := 0.35, fdr := 0.05, hits := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_fitted_hits AS NOT MATERIALIZED (  -- noqa: ST03
    SELECT hit.*
    FROM _rna_hits(hits, study) AS hit
    SEMI JOIN _rna_fitted(sheet, study) AS fitted ON hit.sample_id = fitted.sample_id
    WHERE NOT EXISTS (
        SELECT 1
        FROM _rna_stored('main.libraries', 'sample_id, path, reported_hits, hits_caveat', study) AS library
        SEMI JOIN _rna_fitted(sheet, study) AS used ON library.sample_id = used.sample_id
        WHERE library.reported_hits IN ('primary', 'one')
        HAVING CASE WHEN count(*) > 0 THEN error(
            'ambiguity_de() cannot see which genes share reads: '
            || min(library.path || substr(library.hits_caveat, 3))
        ) END
    )
),

_rna_blur AS MATERIALIZED (SELECT * FROM _rna_sharing('_rna_fitted_hits')),

_rna_em_counts AS MATERIALIZED (
    SELECT cell.sample_id, cell.gene_id, coalesce(em.part['count'], 0) AS count
    FROM _rna_hit_cells(hits, study) AS cell
    LEFT JOIN (SELECT blur.gene_id, unnest(blur.em_counts) AS part FROM _rna_blur AS blur) AS em
        ON cell.sample_id = em.part['sample_id'] AND cell.gene_id = em.gene_id
),

_rna_weighed_counts AS (  -- noqa: ST03
    SELECT em.sample_id, em.gene_id, em.count / coalesce(blur.overdispersion, 1) AS count
    FROM _rna_em_counts AS em
    LEFT JOIN _rna_blur AS blur ON em.gene_id = blur.gene_id
),

_rna_plain AS MATERIALIZED (
    SELECT * FROM de(
        target, reference, variable := variable, design := design, within := within, contrast := contrast,
        source := '_rna_em_counts', sheet := sheet, study := study
    )
),

_rna_weighed AS MATERIALIZED (
    SELECT * FROM de(
        target, reference, variable := variable, design := design, within := within, contrast := contrast,
        source := '_rna_weighed_counts', sheet := sheet, study := study
    )
),

_rna_beyond AS MATERIALIZED (
    SELECT
        test.* EXCLUDE (stat, pvalue),
        rival.rival_id,
        coalesce(sign(test.log2fc) * rival.stray_log2fc, 0) AS stray_log2fc,
        sign(test.log2fc) * greatest(abs(test.log2fc) - coalesce(rival.stray_log2fc, 0), 0) / test.log2fc_se AS z,
        if(test.pvalue IS NULL, NULL, _rna_call_row('wald_pvalues', [z])[1]) AS beyond_pvalue
    FROM _rna_weighed AS test
    LEFT JOIN _rna_strays('_rna_blur', '_rna_weighed', '_rna_plain', strays) AS rival ON test.gene_id = rival.gene_id
),

-- DESeq2's filter of low counts stands.
_rna_eligible AS (  -- noqa: ST03
    SELECT test.*, if(test.padj IS NULL, NULL, test.beyond_pvalue) AS eligible_pvalue
    FROM _rna_beyond AS test
)

SELECT
    plain.gene_id,
    plain.gene_name,
    plain.mean_count,
    coalesce(test.log2fc, plain.log2fc) AS log2fc,
    test.log2fc_se,
    test.z AS stat,
    test.beyond_pvalue AS pvalue,
    test.adjusted AS padj,
    CASE
        WHEN test.adjusted IS NULL AND plain.padj IS NOT NULL AND blur.overdispersion > 2
            THEN 'too few of its reads tell it from ' || test.rival_id
        ELSE test.note
    END AS note,
    CASE
        WHEN test.adjusted < fdr THEN 'holds'
        WHEN plain.padj < fdr THEN 'doubtful'
        WHEN plain.padj IS NOT NULL OR test.adjusted IS NOT NULL THEN 'unchanged'
    END AS verdict,
    test.rival_id AS shares_with,
    coalesce(blur.shared_fraction, 0) AS shared_fraction,
    coalesce(blur.overdispersion, 1) AS overdispersion,
    test.stray_log2fc,
    plain.padj AS plain_padj
FROM _rna_plain AS plain
INNER JOIN adjust_pvalues('_rna_eligible', pvalues := 'eligible_pvalue') AS test ON plain.gene_id = test.gene_id
LEFT JOIN _rna_blur AS blur ON plain.gene_id = blur.gene_id
WHERE CASE
    WHEN strays::DOUBLE >= 0 AND fdr::DOUBLE BETWEEN 0 AND 1 THEN TRUE
    ELSE error('strays := takes a number from 0, and fdr := one from 0 to 1.')
END
ORDER BY test.beyond_pvalue ASC NULLS LAST, abs(test.z) DESC, plain.gene_id ASC;

COMMENT ON MACRO TABLE ambiguity_de IS  -- noqa: PRS
'Differential expression that shared reads cannot explain: the columns of de, a verdict (holds, doubtful or unchanged),
and the gene that it shares_with.';
