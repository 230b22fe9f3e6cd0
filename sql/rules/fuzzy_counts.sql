-- The four counts of Consiglio et al. (2016): the fragments for which a gene is
--   a: the only hit,   b: the only best hit,   c: one of the best hits,   d: any hit.
-- The centroid shares each fragment equally among its best hits.
-- `assigned` names a result of `_rna.assignments` under the default rules.
-- One row per library and gene with a hit.
-- Reads: multiread_hits
CREATE OR REPLACE MACRO _rna.fuzzy_counts(assigned) AS TABLE
WITH multiread_hits AS (
    SELECT library_key, read_class_id, fragments, gene_key, distance = 0 AS is_best
    FROM _rna.multiread_hits(assigned)
),

rivals AS (
    SELECT library_key, read_class_id, count(*) AS hits, sum(is_best::INTEGER)::BIGINT AS best_hits
    FROM multiread_hits
    GROUP BY library_key, read_class_id
),

hits AS (
    SELECT h.library_key, h.gene_key, h.fragments, h.is_best, r.hits, r.best_hits
    FROM multiread_hits AS h
    INNER JOIN rivals AS r ON h.library_key = r.library_key AND h.read_class_id = r.read_class_id
    UNION ALL
    -- A fragment that maps once can still lie where genes overlap. They tie.
    SELECT library_key, gene_key, placements AS fragments, TRUE AS is_best, genes AS hits, genes AS best_hits
    FROM query_table(assigned)
    WHERE status IN ('assigned', 'ambiguity')
),

-- Whole numbers first, and the fractions in a fixed order, so that the centroid does not depend on the order of rows.
by_ties AS (
    SELECT
        library_key,
        gene_key,
        best_hits,
        sum(if(hits = 1, fragments, 0))::BIGINT AS alone,
        sum(if(is_best, fragments, 0))::BIGINT AS among_best,
        sum(fragments)::BIGINT AS among_all
    FROM hits
    WHERE gene_key IS NOT NULL
    GROUP BY library_key, gene_key, best_hits
)

SELECT
    library_key,
    gene_key,
    sum(alone)::BIGINT AS a,
    sum(if(best_hits = 1, among_best, 0))::BIGINT AS b,
    sum(among_best)::BIGINT AS c,
    sum(among_all)::BIGINT AS d,
    sum(among_best / best_hits ORDER BY best_hits) AS centroid
FROM by_ties
GROUP BY library_key, gene_key;
