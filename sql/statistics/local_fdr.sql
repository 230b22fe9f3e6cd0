-- For each of a list of p-values, the probability that its null is true (Efron et al. 2001). A NULL is no test.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO local_fdr(pvalues, pi0 := 'smoother') AS
_rna_call('local_fdr', [pvalues], { 'pi0': pi0 });

COMMENT ON MACRO local_fdr IS  -- noqa: PRS
'The local false-discovery rates of a list of p-values: for each test, the probability that its null is true.';
