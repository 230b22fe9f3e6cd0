-- pi0: the share of true nulls among a list of p-values, from how many are large (Storey and Tibshirani 2003).
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO null_share(pvalues, method := 'smoother') AS
_rna_call('null_share', [pvalues], { 'pi0': method })[1];

COMMENT ON MACRO null_share IS  -- noqa: PRS
'pi0, the estimated share of true nulls among a list of p-values, by the method smoother or bootstrap.';
