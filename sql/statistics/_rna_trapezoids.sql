-- The relation that `source` names, by default the study's `trapezoids`. `count` is the centroid, for the bridge.
-- Reads: _rna_input
CREATE OR REPLACE TEMP MACRO _rna_trapezoids(source, study) AS TABLE
SELECT
    _rna_source.sample_id::VARCHAR AS sample_id,
    _rna_source.gene_id::VARCHAR AS gene_id,
    CASE
        WHEN _rna_source.a BETWEEN 0 AND _rna_source.b AND _rna_source.c BETWEEN _rna_source.b AND _rna_source.d
            THEN _rna_source.a::DOUBLE
        ELSE error(concat(
            'The trapezoid of ', _rna_source.gene_id, ' in ', _rna_source.sample_id, ' is not 0 <= a <= b <= c <= d.'
        ))
    END AS a,
    _rna_source.b::DOUBLE AS b,
    _rna_source.c::DOUBLE AS c,
    _rna_source.d::DOUBLE AS d,
    _rna_source.centroid::DOUBLE AS centroid,
    _rna_source.centroid::DOUBLE AS count
FROM _rna_input('source', source, 'trapezoids', study) AS _rna_source;
