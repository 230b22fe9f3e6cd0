-- The group of each gene that is a best hit, over all samples and without their labels (after Zytnicki 2017).
-- A group is named after its genes. One row per gene.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO _rna_groups(named_hits, min_share, min_fragments) AS TABLE
WITH _rna_best AS (
    SELECT DISTINCT hit.sample_id, hit.class_id, hit.fragments, hit.gene_id
    FROM query_table(named_hits) AS hit
    WHERE hit.distance = 0 AND hit.gene_id IS NOT NULL
),

_rna_numbered AS (
    SELECT named.gene_id, row_number() OVER (ORDER BY named.gene_id) - 1 AS gene
    FROM (SELECT DISTINCT best.gene_id FROM _rna_best AS best) AS named
),

_rna_classes AS (
    SELECT best.fragments, list_sort(list(numbered.gene)) AS genes
    FROM _rna_best AS best
    INNER JOIN _rna_numbered AS numbered ON best.gene_id = numbered.gene_id
    GROUP BY best.sample_id, best.class_id, best.fragments
),

_rna_sets AS (
    SELECT row_number() OVER () AS set_id, unnest(class.genes) AS gene, sum(class.fragments) AS fragments
    FROM _rna_classes AS class
    GROUP BY class.genes
),

_rna_merged AS MATERIALIZED (
    SELECT
        _rna_call(
            'merge_genes',
            [list(member.set_id), list(member.gene), list(member.fragments)],
            { 'min_share': coalesce(min_share::DOUBLE, -1), 'min_fragments': coalesce(min_fragments::DOUBLE, 0) }
        ) AS firsts
    FROM _rna_sets AS member
),

_rna_firsts AS (
    SELECT generate_subscripts(merged.firsts, 1) - 1 AS gene, unnest(merged.firsts) AS first_gene
    FROM _rna_merged AS merged
),

_rna_members AS (
    SELECT list_sort(list(numbered.gene_id)) AS gene_ids
    FROM _rna_firsts AS first_of
    INNER JOIN _rna_numbered AS numbered ON first_of.gene = numbered.gene
    GROUP BY first_of.first_gene
)

SELECT array_to_string(own.gene_ids, '+') AS group_id, unnest(own.gene_ids) AS gene_id, len(own.gene_ids) AS genes
FROM _rna_members AS own;
