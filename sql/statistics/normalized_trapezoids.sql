-- `trapezoids`, widened and divided by DESeq2's size factors of the centroids, as `fuzzy_de` takes them.
-- One row per sample and gene.
-- Reads: _rna_scaled_trapezoids, _rna_trapezoids, norm_factors
CREATE OR REPLACE TEMP MACRO normalized_trapezoids(source := NULL, sheet := NULL, study := NULL) AS TABLE
WITH _rna_raw AS MATERIALIZED (SELECT * FROM _rna_trapezoids(source, study)),  -- noqa: ST03

_rna_factors AS (  -- noqa: ST03
    SELECT * FROM norm_factors(method := 'deseq2', source := '_rna_raw', sheet := sheet, study := study)
)

SELECT * FROM _rna_scaled_trapezoids('_rna_raw', '_rna_factors');

COMMENT ON MACRO TABLE normalized_trapezoids IS  -- noqa: PRS
'One row per sample and gene: its trapezoid a, b, c, d and its centroid, widened and made comparable between samples.';
