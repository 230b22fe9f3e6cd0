-- Every sample and gene that a count of `hits` needs a row for, if only a zero.
-- Reads: _rna_input, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_hit_cells(hits, study) AS TABLE
SELECT sampled.sample_id, known.gene_id
FROM (
    SELECT stored.sample_id
    FROM _rna_stored('_rna.read_libraries', 'sample_id', study) AS stored
    WHERE hits IS NULL
    UNION
    SELECT _rna_hit.sample_id::VARCHAR FROM _rna_input('hits', hits, 'read_hits', study) AS _rna_hit
    WHERE hits IS NOT NULL
) AS sampled
CROSS JOIN (
    SELECT stored.gene_id FROM _rna_stored('_rna.genes', 'gene_id', study) AS stored
    UNION
    SELECT _rna_hit.gene_id::VARCHAR FROM _rna_input('hits', hits, 'read_hits', study) AS _rna_hit
    WHERE hits IS NOT NULL AND _rna_hit.gene_id IS NOT NULL
) AS known;
