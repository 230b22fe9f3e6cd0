-- The q-values of a list of p-values (Storey and Tibshirani 2003), in the same order. A NULL is no test.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO qvalues(pvalues, pi0 := 'smoother') AS
_rna_call('qvalues', [pvalues], { 'pi0': pi0 });

COMMENT ON MACRO qvalues IS  -- noqa: PRS
'The q-values of a list of p-values: Benjamini-Hochberg times pi0, the share of true nulls.';
