-- The rows that `offsets` names: none for false, and for NULL the study's effective lengths if they belong to `source`.
-- Reads: _rna_input, _rna_own_counts, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_offsets(offsets, source, study) AS TABLE
WITH _rna_no_offsets AS (  -- noqa: ST03
    SELECT NULL AS sample_id, NULL AS gene_id, NULL AS log_offset
    WHERE FALSE
)

SELECT
    _rna_offset.sample_id::VARCHAR AS sample_id,
    _rna_offset.gene_id::VARCHAR AS gene_id,
    try_cast(_rna_offset.log_offset AS DOUBLE) AS log_offset
FROM _rna_input(
    'offsets',
    CASE coalesce(offsets::VARCHAR, 'false')
        WHEN 'false' THEN '_rna_no_offsets'
        WHEN 'true' THEN error('offsets := takes the name of a relation, such as ''length_offsets'', or false.')
        ELSE offsets::VARCHAR
    END,
    'length_offsets',
    study
) AS _rna_offset
UNION ALL
SELECT lengths.sample_id, lengths.gene_id, lengths.log_offset::DOUBLE
FROM _rna_stored('main.length_offsets', 'sample_id, gene_id, log_offset', study) AS lengths
CROSS JOIN _rna_own_counts(source, study, TRUE)
WHERE offsets IS NULL;
