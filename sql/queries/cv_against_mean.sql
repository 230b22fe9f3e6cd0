-- How much each gene varies between samples, against its expression (Xiong et al. 2019). `relation` has a gene_id and
-- a value on the scale of counts, as `normalized` gives. One row per gene with a positive mean.
-- `scaled_mean` is the log of the mean, from 0 for the lowest gene to 1 for the highest, so that methods share an axis.
-- `trend` is the mean CV of the genes within half a `span` of it on that axis.
CREATE OR REPLACE MACRO cv_against_mean(relation, measure := 'value', span := 0.1) AS TABLE
WITH _rna_genes AS (
    SELECT
        _rna_value.gene_id,
        avg(_rna_value[measure]::DOUBLE) AS mean,
        stddev_samp(_rna_value[measure]::DOUBLE) AS deviation
    FROM (
        SELECT COLUMNS(_rna_having(*, ['gene_id', measure], 'relation', relation))  -- noqa: PRS
        FROM query_table(relation)
    ) AS _rna_value
    WHERE NOT isnan(_rna_value[measure]::DOUBLE)
    GROUP BY _rna_value.gene_id
),

_rna_scaled AS (
    SELECT
        g.gene_id,
        g.mean,
        coalesce(ln(g.mean / min(g.mean) OVER ()) / nullif(ln(max(g.mean) OVER () / min(g.mean) OVER ()), 0), 0)
            AS scaled_mean,
        g.deviation / g.mean AS cv
    FROM _rna_genes AS g
    WHERE g.mean > 0
)

SELECT
    g.*,
    avg(g.cv) OVER (
        ORDER BY g.scaled_mean RANGE BETWEEN span / 2 PRECEDING AND span / 2 FOLLOWING  -- noqa: PRS
    ) AS trend
FROM _rna_scaled AS g
ORDER BY g.mean, g.gene_id;

COMMENT ON MACRO TABLE cv_against_mean IS -- noqa: PRS
'One row per gene of a relation: the mean of its values, their coefficient of variation, and the trend of that.';
