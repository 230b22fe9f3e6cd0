-- What the default rules make of each gene that a placement class touches, on whichever strand.
-- One row per placement class and gene.
-- Reads: assignments, stored_genes, touches
CREATE OR REPLACE VIEW _rna.touch_outcomes AS
WITH verdicts AS (
    SELECT a.library_key, a.class_id, a.status, a.places, list(g.gene_id) FILTER (g.gene_id IS NOT NULL) AS winners
    FROM _rna.assignments() AS a
    LEFT JOIN _rna.genes AS g ON a.gene_key = g.gene_key
    GROUP BY a.library_key, a.class_id, a.status, a.places
)

SELECT DISTINCT
    t.library_key,
    t.class_id,
    g.gene_id,
    g.gene_name,
    v.places,
    list_sort(list_filter(coalesce(v.winners, []), lambda winner: winner != g.gene_id)) AS other_genes,
    CASE
        WHEN v.status = 'no_features' THEN 'wrong_strand'
        WHEN v.status IN ('assigned', 'ambiguity') AND NOT list_contains(v.winners, g.gene_id) THEN 'other_gene'
        ELSE v.status
    END AS status
FROM _rna.touches AS t
INNER JOIN _rna.genes AS g ON t.gene_key = g.gene_key
INNER JOIN verdicts AS v ON t.library_key = v.library_key AND t.class_id = v.class_id;
