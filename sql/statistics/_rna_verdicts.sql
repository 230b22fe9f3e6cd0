-- The rules of `audit`: each gene's verdict, and its caveats in words. One row per gene, best evidence first.
-- `plain`, `evidence` and `obstacles` name results of `de`, `_rna_evidence` and `_rna_obstacles`.
-- Reads: _rna_listed, _rna_stored, adjust_pvalues
CREATE OR REPLACE TEMP MACRO _rna_verdicts(plain, evidence, obstacles, fdr, study) AS TABLE
WITH _rna_tests AS MATERIALIZED (
    SELECT
        test.*,
        found.* EXCLUDE (gene_id),
        coalesce(test.padj < fdr, FALSE) AS is_called,
        coalesce(found.corrected_padj < fdr, FALSE) AS is_confirmed,
        coalesce(test.log2fc * found.corrected_log2fc < 0, FALSE) AS is_reversed,
        if(is_called, test.log2fc, found.corrected_log2fc) AS change
    FROM query_table(plain) AS test
    INNER JOIN query_table(evidence) AS found ON test.gene_id = found.gene_id
),

-- Most false calls of the corrected test are among the few that the plain one missed, so these get a rate of their own.
_rna_missed AS (  -- noqa: ST03
    SELECT gene.gene_id, if(gene.is_called, NULL, gene.corrected_pvalue) AS pvalue
    FROM _rna_tests AS gene
),

-- A cause bears on a gene if it can move its log fold change by a tenth.
_rna_suspicions AS (
    SELECT
        gene.*,
        missed.adjusted < fdr AS is_new,
        gene.copy_of IS NOT NULL AS is_copy,
        coalesce(gene.stray_log2fc / gene.change > 0.1 AND gene.change != 0, FALSE) AS has_strays,
        coalesce(abs(gene.degradation_log2fc) > 0.1 * abs(gene.change), FALSE) AS is_degraded,
        -- The samples to blame pull hardest the way that degradation does. One that the design gives little weight,
        -- such as that of a third group, may have lost more.
        list_max([loss['pull'] * gene.degradation_log2fc FOR loss IN gene.losses]) AS hardest_pull,
        list_filter(gene.losses, lambda loss: loss['pull'] * gene.degradation_log2fc > hardest_pull / 2) AS blamed
    FROM _rna_tests AS gene
    INNER JOIN adjust_pvalues('_rna_missed') AS missed ON gene.gene_id = missed.gene_id
),

_rna_judged AS (
    SELECT
        gene.*,
        CASE
            WHEN gene.is_called AND (gene.is_copy OR gene.is_reversed) THEN 'doubtful'
            WHEN gene.is_called AND gene.is_confirmed THEN 'holds'
            WHEN gene.is_called AND (gene.has_strays OR gene.is_degraded) THEN 'doubtful'
            -- Correcting the others moves every gene a little. That alone does not overturn a call near the threshold.
            WHEN gene.is_called AND gene.corrected_padj < 2 * fdr THEN 'holds'
            WHEN gene.is_called THEN 'doubtful'
            WHEN gene.is_new AND gene.is_confirmed AND (gene.is_degraded OR gene.uses_shared_reads) THEN 'hidden'
            ELSE 'unchanged'
        END AS verdict,
        if(gene.uses_shared_reads AND (verdict = 'hidden' OR NOT gene.has_strays), gene.gains_from, gene.strays_from)
            AS shares_with
    FROM _rna_suspicions AS gene
),

_rna_names AS MATERIALIZED (
    SELECT gene.gene_id, gene.gene_name FROM _rna_stored('main.genes', 'gene_id, gene_name', study) AS gene
),

_rna_named AS (
    SELECT
        gene.*,
        -- Copies often have one name, so the id tells them apart.
        coalesce(
            nullif(rival.gene_name, coalesce(gene.gene_name, '')), gene.shares_with,
            'a locus that is silent or not annotated'
        ) AS rival_name,
        coalesce(nullif(parent.gene_name, coalesce(gene.gene_name, '')), gene.copy_of) AS parent_name,
        list_max([loss['lost'] FOR loss IN gene.blamed]) AS most_lost,
        _rna_listed(list_sort([loss['sample_id'] FOR loss IN gene.blamed]))
        || format(' (up to {:.0f}% of the gene''s reads lost)', 100 * most_lost) AS degraded_samples
    FROM _rna_judged AS gene
    LEFT JOIN _rna_names AS rival ON gene.shares_with = rival.gene_id
    LEFT JOIN _rna_names AS parent ON gene.copy_of = parent.gene_id
    WHERE gene.verdict != 'unchanged'
),

_rna_sentences AS (
    SELECT
        gene.gene_id,
        'The gene may be a silent copy of ' || gene.parent_name || ', whose reads it attracts.' AS of_copy,
        CASE
            WHEN gene.verdict = 'doubtful' AND gene.has_strays
                THEN 'The change may come from reads of ' || gene.rival_name || ', which moves the same way.'
            WHEN gene.verdict = 'doubtful' AND gene.uses_shared_reads
                THEN 'The reads that it shares with ' || gene.rival_name || ' do not bear the change out.'
            WHEN gene.verdict = 'hidden' AND gene.uses_shared_reads
                THEN 'Plain counts leave out the reads that it shares with ' || gene.rival_name || '.'
            WHEN gene.has_strays
                THEN 'It shares reads with ' || gene.rival_name || ', but they can explain only part of the change.'
        END AS of_sharing,
        CASE
            WHEN NOT gene.is_degraded OR gene.is_copy THEN NULL
            WHEN gene.degradation_log2fc * gene.change < 0
                THEN 'Degradation in ' || gene.degraded_samples
                    || if(gene.verdict = 'doubtful', ' makes the change uncertain.', ' hides part of the change.')
            WHEN gene.verdict = 'doubtful'
                THEN 'The change may come from degradation in ' || gene.degraded_samples || '.'
            ELSE 'Degradation in ' || gene.degraded_samples || ' explains only part of the change.'
        END AS of_degradation,
        CASE
            WHEN gene.verdict != 'doubtful' OR gene.is_copy THEN NULL
            WHEN gene.is_reversed AND gene.is_confirmed THEN 'After correction it changes the other way.'
            WHEN coalesce(of_sharing, of_degradation) IS NULL
                THEN 'The call is weak, and falls away once the whole study is corrected.'
        END AS of_the_rest
    FROM _rna_named AS gene
)

SELECT
    gene.gene_id,
    gene.gene_name,
    gene.mean_count,
    gene.log2fc,
    gene.log2fc_se,
    gene.stat,
    gene.pvalue,
    gene.padj,
    gene.note,
    gene.log2fc_shrunk,
    gene.verdict,
    nullif(concat_ws(' ', said.of_copy, said.of_sharing, said.of_degradation, said.of_the_rest), '') AS caveats,
    gene.corrected_log2fc,
    gene.corrected_padj,
    if(obstacle.degradation IS NULL, coalesce(gene.degradation_log2fc, 0), NULL) AS degradation_log2fc,
    if(obstacle.shared_reads IS NULL, coalesce(gene.stray_log2fc, 0), NULL) AS stray_log2fc,
    gene.shares_with,
    gene.copy_of,
    list_where(
        ['silent copy', 'shared reads', 'degradation'],
        [said.of_copy IS NOT NULL, said.of_sharing IS NOT NULL, said.of_degradation IS NOT NULL]
    ) AS causes,
    obstacle.unchecked
FROM _rna_judged AS gene
CROSS JOIN query_table(obstacles) AS obstacle
LEFT JOIN _rna_sentences AS said ON gene.gene_id = said.gene_id
ORDER BY
    list_position(['holds', 'hidden', 'doubtful', 'unchanged'], gene.verdict),
    if(gene.verdict = 'hidden', gene.corrected_padj, gene.pvalue) ASC NULLS LAST,
    abs(gene.stat) DESC,
    gene.gene_id ASC;
