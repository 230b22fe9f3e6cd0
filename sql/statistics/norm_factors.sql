-- How each sample's counts are scaled before samples are compared. One row per sample.
-- Methods: 'tmm' (Robinson and Oshlack 2010), 'rle' and 'deseq2' (Anders and Huber 2010), 'upper_quartile'
-- (Bullard et al. 2010) and 'total'. All but 'total' assume that most genes do not change.
-- Every gene of `source` takes part, whereas `de` first drops those with too few counts.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO norm_factors(method := 'tmm', source := NULL, sheet := NULL, study := NULL) AS TABLE
SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['library_size']) AS library_size,
    unnest(answer.numbers['size_factor']) AS size_factor,
    unnest(answer.numbers['factor']) AS factor
FROM _rna_apply('norm_factors', { 'method': method }, source, sheet, study) AS answer;

COMMENT ON MACRO TABLE norm_factors IS  -- noqa: PRS
'One row per sample: library_size, size_factor (what its counts are divided by) and factor (as in edgeR).';
