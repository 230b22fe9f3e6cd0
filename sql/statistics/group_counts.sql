-- Counts in which each group of `gene_groups` stands in place of its genes. They are counted anew from the hits, so a
-- fragment that fits two members is the group's own. `count` is b: those that fit nothing outside as well.
-- One row per sample and group or other gene, zeros too.
-- Reads: _rna_fuzzy_counts, _rna_groups, _rna_hit_cells, _rna_hits
CREATE OR REPLACE TEMP MACRO group_counts(min_share := 0.5, min_fragments := 10, hits := NULL, study := NULL) AS TABLE
WITH _rna_given_hits AS NOT MATERIALIZED (SELECT * FROM _rna_hits(hits, study)),

_rna_grouped AS MATERIALIZED (SELECT * FROM _rna_groups('_rna_given_hits', min_share, min_fragments)),

_rna_group_hits AS (  -- noqa: ST03
    SELECT hit.* REPLACE (coalesce(member.group_id, hit.gene_id) AS gene_id)
    FROM _rna_given_hits AS hit
    LEFT JOIN _rna_grouped AS member ON hit.gene_id = member.gene_id
),

_rna_group_cells AS (
    SELECT DISTINCT cell.sample_id, coalesce(member.group_id, cell.gene_id) AS gene_id
    FROM _rna_hit_cells(hits, study) AS cell
    LEFT JOIN _rna_grouped AS member ON cell.gene_id = member.gene_id
)

SELECT
    cell.sample_id,
    cell.gene_id,
    coalesce(counted.b, 0) AS count,
    coalesce(counted.a, 0) AS a,
    coalesce(counted.b, 0) AS b,
    coalesce(counted.c, 0) AS c,
    coalesce(counted.d, 0) AS d,
    coalesce(counted.centroid, 0) AS centroid
FROM _rna_group_cells AS cell
LEFT JOIN _rna_fuzzy_counts('_rna_group_hits', study) AS counted
    ON cell.sample_id = counted.sample_id AND cell.gene_id = counted.gene_id;

COMMENT ON MACRO TABLE group_counts IS  -- noqa: PRS
'Counts and trapezoids with each group of gene_groups() in place of its genes: a source for de() and fuzzy_de().';
