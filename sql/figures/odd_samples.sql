-- Samples whose expression is unlike that of their replicates. One row per such sample, the oddest first.
-- A distance is the root mean square log2 ratio to a group's median, over the 2,000 most abundant genes.
-- Among fewer than three replicates nobody can say which is the odd one.
WITH scaled AS MATERIALIZED (
    SELECT sample_id, gene_id, log2(value + 5) AS expression FROM normalized('deseq2')
),

abundant AS (
    SELECT gene_id FROM scaled
    GROUP BY gene_id
    HAVING avg(expression) > log2(20 + 5)
    ORDER BY avg(expression) DESC, gene_id ASC
    LIMIT 2000
),

cells AS MATERIALIZED (
    SELECT sample_id, $level AS level, scaled.gene_id, scaled.expression
    FROM scaled
    SEMI JOIN abundant USING (gene_id)
    INNER JOIN samples USING (sample_id)
    WHERE (SELECT count(enough.gene_id) FROM abundant AS enough) >= 50
),

typical AS (
    SELECT level, gene_id, median(expression) AS expression FROM cells
    GROUP BY level, gene_id
    HAVING count(*) >= 3
),

distances AS (
    SELECT
        own.sample_id,
        own.level,
        typical.level AS to_level,
        sqrt(avg((own.expression - typical.expression) ** 2)) AS distance
    FROM cells AS own
    INNER JOIN typical USING (gene_id)
    GROUP BY ALL
),

compared AS (
    SELECT
        sample_id,
        min(distance) FILTER (level = to_level) AS to_own,
        min(distance) AS to_nearest,
        arg_min(to_level, distance) AS nearest,
        median(to_own) OVER () AS usual
    FROM distances
    GROUP BY sample_id
)

SELECT
    sample_id,
    CASE
        WHEN to_nearest < to_own / 1.5
            THEN format('resembles the group ''{}'' more than its own: check its label', nearest)
        WHEN to_own > 2.5 * usual
            THEN format('differs from its replicates {:.1f} times as much as a typical sample does', to_own / usual)
    END AS problem
FROM compared
WHERE problem IS NOT NULL
ORDER BY to_own DESC, sample_id ASC;
