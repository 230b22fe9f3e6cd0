-- How much replicates vary, against abundance: the points and curves of the diagnostic plots. One row per fitted gene.
-- For 'deseq2' and 'edger', a dispersion d means a variance of mean + d * mean^2. `genewise` is from the gene's own
-- counts, and `final` is that shrunk towards `trend`. For 'voom', both are the square root of the standard deviation
-- of log2 counts, and there is no `final`. `abundance` is the log2 axis that the method's trend follows.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO dispersions(
    method := 'deseq2', variable := NULL, design := NULL, prefilter := NULL, offsets := NULL,
    source := NULL, sheet := NULL, study := NULL
) AS TABLE
SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.numbers['mean_count']) AS mean_count,
    unnest(answer.numbers['abundance']) AS abundance,
    unnest(answer.numbers['genewise']) AS genewise,
    unnest(answer.numbers['trend']) AS trend,
    unnest(answer.numbers['final']) AS final,
    unnest(answer.numbers['common']) AS common
FROM _rna_apply(
    'dispersions', { 'method': method, 'variable': variable, 'design': design, 'prefilter': prefilter },
    source, sheet, study, offsets := offsets
) AS answer;

COMMENT ON MACRO TABLE dispersions IS  -- noqa: PRS
'One row per fitted gene: its abundance, and its genewise, trend and final dispersions, for diagnostic plots.';
