-- The log2 fold change between mixtures with the shares p and q of one source, for a gene whose log2 ratio of that
-- source over the other is m. However low m is, against q = 0 it cannot fall below log2(1 - p).
CREATE OR REPLACE MACRO predicted_log2fc(m, p, q) AS
CASE
    WHEN p NOT BETWEEN 0 AND 1 OR q NOT BETWEEN 0 AND 1
        THEN error('predicted_log2fc takes proportions from 0 to 1, such as 0.75 for 75%.')
    ELSE log2((p * pow(2, m) + (1 - p)) / (q * pow(2, m) + (1 - q)))
END;

COMMENT ON MACRO predicted_log2fc IS  -- noqa: PRS
'The log2 fold change of the proportion p over the proportion q that the m of fit_mixture predicts.';
