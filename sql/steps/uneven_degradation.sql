-- The share of the fitted genes in which degradation alone makes the two sides of a comparison differ by a fifth.
-- Reads: degradation, samples
WITH sides AS (
    SELECT sample.sample_id, (to_json(sample)::MAP (VARCHAR, VARCHAR))[$variable] AS side
    FROM samples AS sample
),

losses AS (
    SELECT avg(d.log_offset) FILTER (s.side = $target) - avg(d.log_offset) FILTER (s.side = $reference) AS difference
    FROM degradation AS d
    INNER JOIN sides AS s ON d.sample_id = s.sample_id
    WHERE d.di IS NOT NULL
    GROUP BY d.gene_id
)

SELECT avg((abs(difference) > ln(1.2))::INTEGER) AS share FROM losses;
