-- One count for each sample and gene, zeros too, by one of five ways to treat the fragments that fit several genes:
--   unique:        they are left out;
--   centroid:      each is shared equally among its best hits;
--   proportional:  each is shared among all its hits, by their possibility;
--   rescue:        each is shared among its best genes, by their unique counts (Faulkner et al. 2008);
--   em:            each is shared by the genes' abundances, at the maximum of the likelihood (Li and Dewey 2011).
-- In the first three a placement on no gene takes its share away. Shares are added as decimals, which give the
-- same sum in any order.
-- Reads: _rna_em, _rna_fuzzy_counts, _rna_hit_cells, _rna_hits, _rna_weighted_hits
CREATE OR REPLACE TEMP MACRO multiread_counts(method := 'em', hits := NULL, study := NULL) AS TABLE
WITH _rna_given_hits AS NOT MATERIALIZED (SELECT * FROM _rna_hits(hits, study)),

_rna_fuzzy AS NOT MATERIALIZED (SELECT * FROM _rna_fuzzy_counts('_rna_given_hits', study)),

_rna_closest AS NOT MATERIALIZED (
    SELECT hit.sample_id, hit.class_id, hit.fragments, hit.gene_id, min(hit.distance) AS distance
    FROM _rna_given_hits AS hit
    GROUP BY hit.sample_id, hit.class_id, hit.fragments, hit.gene_id
),

_rna_weighted AS (  -- noqa: ST03
    SELECT * FROM _rna_weighted_hits('_rna_given_hits')
    WHERE lower(method) = 'em'
),

_rna_shares AS (
    SELECT counted.sample_id, counted.gene_id, if(lower(method) = 'unique', counted.a, counted.centroid) AS share
    FROM _rna_fuzzy AS counted
    WHERE lower(method) IN ('unique', 'centroid')
    UNION ALL
    SELECT
        hit.sample_id,
        hit.gene_id,
        hit.fragments * 0.5 ** hit.distance / sum(0.5 ** hit.distance) OVER (PARTITION BY hit.sample_id, hit.class_id)
        AS share
    FROM _rna_closest AS hit
    WHERE lower(method) = 'proportional'
    UNION ALL
    SELECT
        hit.sample_id,
        hit.gene_id,
        hit.fragments * coalesce(counted.a / nullif(sum(counted.a) OVER best_genes, 0), 1 / count(*) OVER best_genes)
        AS share
    FROM _rna_closest AS hit
    INNER JOIN _rna_fuzzy AS counted ON hit.sample_id = counted.sample_id AND hit.gene_id = counted.gene_id
    WHERE lower(method) = 'rescue' AND hit.distance = 0
    WINDOW best_genes AS (PARTITION BY hit.sample_id, hit.class_id)
    UNION ALL
    SELECT estimate.sample_id, estimate.gene_id, estimate.count
    FROM _rna_em('_rna_weighted') AS estimate
    WHERE lower(method) = 'em'
),

_rna_totals AS (
    SELECT part.sample_id, part.gene_id, sum(part.share::DECIMAL(18, 8))::DOUBLE AS count
    FROM _rna_shares AS part
    GROUP BY part.sample_id, part.gene_id
)

SELECT cell.sample_id, cell.gene_id, coalesce(total.count, 0) AS count
FROM _rna_hit_cells(hits, study) AS cell
LEFT JOIN _rna_totals AS total ON cell.sample_id = total.sample_id AND cell.gene_id = total.gene_id
WHERE CASE
    WHEN lower(method) IN ('unique', 'centroid', 'proportional', 'rescue', 'em') THEN TRUE
    ELSE error(concat(
        'There is no method ''', method, '''. The methods are unique, centroid, proportional, rescue and em.'
    ))
END;

COMMENT ON MACRO TABLE multiread_counts IS  -- noqa: PRS
'Counts that include ambiguous reads: sample_id, gene_id, count. method: unique, centroid, proportional, rescue or em.';
