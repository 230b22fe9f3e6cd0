-- How much of each gene a sample has lost to degradation, compared with the other samples, and the counts without it.
-- One row per sample and gene of `source`. di is the share that was lost, and adjusted_count is corrected for it and
-- for depth. log_offset is for `de(offsets := ...)` on the raw counts. `status` says how the gene was fitted.
-- 'nmf' is DegNorm (Xiong et al. 2019), which takes noise and isoform switches for decay too; 'decay' tests first.
-- Reads: _rna_apply, _rna_spooled
CREATE OR REPLACE TEMP MACRO degnorm(
    coverage := 'coverage', method := 'nmf', source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_spool AS MATERIALIZED (
    SELECT spooled AS receipt FROM _rna_spooled(coverage, source, sheet, study) AS spooled
),

_rna_fit AS MATERIALIZED (
    SELECT
        answer.texts,
        answer.numbers,
        len(answer.texts['gene_id']) AS genes,
        len(answer.texts['sample_id']) AS samples
    FROM _rna_apply(
        'degnorm', { 'method': method, 'spool': (SELECT spool.receipt FROM _rna_spool AS spool) }, source, sheet, study
    ) AS answer
)

SELECT
    unnest(flatten(list_transform(fit.texts['sample_id'], lambda id: repeat([id], fit.genes)))) AS sample_id,
    unnest(repeat(fit.texts['gene_id'], fit.samples)) AS gene_id,
    unnest(fit.numbers['di']) AS di,
    unnest(fit.numbers['adjusted_count']) AS adjusted_count,
    unnest(fit.numbers['log_offset']) AS log_offset,
    unnest(repeat(fit.texts['status'], fit.samples)) AS status
FROM _rna_fit AS fit;

COMMENT ON MACRO TABLE degnorm IS  -- noqa: PRS
'One row per sample and gene: di, the share lost to degradation, the adjusted count, and log_offset for de.';
