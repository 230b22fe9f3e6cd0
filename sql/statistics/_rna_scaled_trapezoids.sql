-- Trapezoids that can be compared between samples. The feet are moved out by one fragment, so that the counts a and d
-- stay possible, unless the gene has no ambiguous reads; then all is divided by the sample's size factor.
-- A foot may thus be negative. `factors` names a relation of sample_id and size_factor.
-- One row per sample and gene.
CREATE OR REPLACE TEMP MACRO _rna_scaled_trapezoids(named_trapezoids, factors) AS TABLE
SELECT
    raw.sample_id,
    raw.gene_id,
    (raw.a - (raw.a < raw.d)::INTEGER) / scale.size_factor AS a,
    raw.b / scale.size_factor AS b,
    raw.c / scale.size_factor AS c,
    (raw.d + (raw.a < raw.d)::INTEGER) / scale.size_factor AS d,
    raw.centroid / scale.size_factor AS centroid
FROM query_table(named_trapezoids) AS raw
INNER JOIN query_table(factors) AS scale ON raw.sample_id = scale.sample_id;
