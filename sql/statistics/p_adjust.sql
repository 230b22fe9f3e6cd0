-- A list of p-values adjusted for the number of tests, in the same order, as R's p.adjust. A NULL is no test.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO p_adjust(pvalues, method := 'bh') AS
_rna_call('p_adjust', [pvalues], { 'method': method });

COMMENT ON MACRO p_adjust IS  -- noqa: PRS
'A list of p-values, adjusted by bh, by, bonferroni, holm, hochberg or hommel. For a column, see adjust_pvalues.';
