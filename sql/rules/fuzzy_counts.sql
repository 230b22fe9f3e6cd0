-- The four counts of Consiglio et al. (2016): the fragments for which a gene is
--   a: the only hit,   b: the only best hit,   c: one of the best hits,   d: any hit.
-- The centroid shares each fragment equally among its best hits. Several places in one gene are one hit.
-- `hits` names a relation like the result of `_rna.hit_classes`.
-- One row per library and gene with a hit.
CREATE OR REPLACE MACRO _rna.fuzzy_counts(hits) AS TABLE
WITH _rna_gene_hits AS (
    SELECT h.library_key, h.class_id, h.fragments, h.gene_key, min(h.distance) = 0 AS is_best
    FROM query_table(hits) AS h
    GROUP BY h.library_key, h.class_id, h.fragments, h.gene_key
),

_rna_rivals AS (
    SELECT h.library_key, h.class_id, count(*) AS all_hits, sum(h.is_best::INTEGER)::BIGINT AS best_hits
    FROM _rna_gene_hits AS h
    GROUP BY h.library_key, h.class_id
),

-- Whole numbers first, and the fractions in a fixed order, so that the centroid does not depend on the order of rows.
_rna_by_ties AS (
    SELECT
        h.library_key,
        h.gene_key,
        r.best_hits,
        sum(if(r.all_hits = 1, h.fragments, 0))::BIGINT AS alone,
        sum(if(h.is_best, h.fragments, 0))::BIGINT AS among_best,
        sum(h.fragments)::BIGINT AS among_all
    FROM _rna_gene_hits AS h
    INNER JOIN _rna_rivals AS r ON h.library_key = r.library_key AND h.class_id = r.class_id
    WHERE h.gene_key IS NOT NULL
    GROUP BY h.library_key, h.gene_key, r.best_hits
)

SELECT
    t.library_key,
    t.gene_key,
    sum(t.alone)::BIGINT AS a,
    sum(if(t.best_hits = 1, t.among_best, 0))::BIGINT AS b,
    sum(t.among_best)::BIGINT AS c,
    sum(t.among_all)::BIGINT AS d,
    sum(t.among_best / greatest(t.best_hits, 1) ORDER BY t.best_hits) AS centroid
FROM _rna_by_ties AS t
GROUP BY t.library_key, t.gene_key;
