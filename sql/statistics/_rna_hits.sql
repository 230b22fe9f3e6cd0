-- The relation that `hits` names, by default the study's `read_hits`. One row per sample, class and transcript.
-- Reads: _rna_input, _rna_one_study
CREATE OR REPLACE TEMP MACRO _rna_hits(hits, study) AS TABLE
SELECT
    _rna_hit.sample_id::VARCHAR AS sample_id,
    _rna_hit.class_id::BIGINT AS class_id,
    _rna_hit.fragments,
    _rna_hit.gene_id::VARCHAR AS gene_id,
    _rna_hit.transcript_id::VARCHAR AS transcript_id,
    if(_rna_hit.distance >= 0, _rna_hit.distance::DOUBLE, error('A hit needs a distance from 0.')) AS distance,
    _rna_hit.effective_length::DOUBLE AS effective_length
FROM _rna_input('hits', hits, 'read_hits', study) AS _rna_hit
WHERE NOT EXISTS (SELECT 1 FROM _rna_one_study(study));
