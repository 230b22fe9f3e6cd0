-- `trapezoids`, from any hits: those of `rescored_hits`, or hits whose genes were renamed to merge them.
-- One row per sample and gene, zeros too.
-- Reads: _rna_fuzzy_counts, _rna_hit_cells, _rna_hits
CREATE OR REPLACE TEMP MACRO fuzzy_counts(hits := NULL, study := NULL) AS TABLE
WITH _rna_given_hits AS (SELECT * FROM _rna_hits(hits, study))  -- noqa: ST03

SELECT
    cell.sample_id,
    cell.gene_id,
    coalesce(counted.a, 0) AS a,
    coalesce(counted.b, 0) AS b,
    coalesce(counted.c, 0) AS c,
    coalesce(counted.d, 0) AS d,
    coalesce(counted.centroid, 0) AS centroid
FROM _rna_hit_cells(hits, study) AS cell
LEFT JOIN _rna_fuzzy_counts('_rna_given_hits', study) AS counted
    ON cell.sample_id = counted.sample_id AND cell.gene_id = counted.gene_id;

COMMENT ON MACRO TABLE fuzzy_counts IS  -- noqa: PRS
'The columns of trapezoids, from a relation like read_hits.';
