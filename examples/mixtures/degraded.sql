-- What one degraded replicate costs. Calls are still held against those of the good pure samples.
INSERT INTO fits SELECT 'degraded', * FROM fit_mixture(per := 'kit', sheet := 'with_degraded');

CREATE OR REPLACE TABLE degraded_scores AS
WITH sheet AS (FROM with_degraded WHERE kit = getvariable('kit')),

calls AS (
    FROM compare_methods(getvariable('comparisons'), getvariable('methods'), variable := 'mixture', sheet := 'sheet')
)

FROM de_metrics('calls', 'pure_calls');
