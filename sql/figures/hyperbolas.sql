-- The bounds of ordinary variation, as far as a fold change can reach them. One row per step along the axis.
WITH fitted AS (
    SELECT any_value(hyperbola) AS curve, max(mean_log2) AS highest, max(abs(log2fc)) AS widest
    FROM fuzzy_results
    WHERE comparison = $comparison
)

SELECT
    highest * step / 200 AS mean_log2,
    curve.c + curve.a / (mean_log2 + curve.b) AS bound
FROM fitted
CROSS JOIN generate_series(0, 200) AS steps (step)
WHERE bound <= 2 * mean_log2
ORDER BY step;
