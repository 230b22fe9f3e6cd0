-- Each target's fragments at the maximum of the likelihood (Li and Dewey 2011), from a result of `_rna_weighted_hits`.
-- One row per sample and target that gets any.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO _rna_em(weighted_hits) AS TABLE
WITH _rna_fits AS MATERIALIZED (
    SELECT
        hit.sample_id,
        _rna_call(
            'em_counts',
            [list(hit.class_id), list(hit.fragments), list(hit.target), list(hit.gene), list(hit.weight)],
            NULL
        ) AS counts
    FROM query_table(weighted_hits) AS hit
    GROUP BY hit.sample_id
),

_rna_estimates AS (
    SELECT fit.sample_id, generate_subscripts(fit.counts, 1) - 1 AS target, unnest(fit.counts) AS count
    FROM _rna_fits AS fit
)

SELECT estimate.sample_id, named.gene_id, named.gene, estimate.target, estimate.count
FROM _rna_estimates AS estimate
INNER JOIN (SELECT DISTINCT hit.gene_id, hit.gene, hit.target FROM query_table(weighted_hits) AS hit) AS named
    ON estimate.target = named.target
WHERE estimate.count > 0;
