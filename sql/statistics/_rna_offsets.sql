-- The rows that `offsets` names: none for false, and for NULL the study's effective lengths if they belong to `source`.
-- A CTE that is not read is not planned either.
-- Reads: _rna_input, _rna_own_counts, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_offsets(offsets, source, study) AS TABLE
WITH _rna_no_offsets AS (  -- noqa: ST03
    SELECT NULL AS sample_id, NULL AS gene_id, NULL AS log_offset
    WHERE FALSE
),

_rna_length_offsets AS (  -- noqa: ST03
    SELECT lengths.*
    FROM _rna_stored('main.length_offsets', 'sample_id, gene_id, log_offset', study) AS lengths
    CROSS JOIN _rna_own_counts(source, study, TRUE)
),

_rna_given_offsets AS (SELECT * FROM _rna_input('offsets', offsets, 'length_offsets', study))  -- noqa: ST03

SELECT
    _rna_offset.sample_id::VARCHAR AS sample_id,
    _rna_offset.gene_id::VARCHAR AS gene_id,
    try_cast(_rna_offset.log_offset AS DOUBLE) AS log_offset
FROM query_table(CASE
    WHEN offsets IS NULL THEN '_rna_length_offsets'
    WHEN offsets::VARCHAR = 'false' THEN '_rna_no_offsets'
    WHEN offsets::VARCHAR = 'true'
        THEN error('offsets := takes the name of a relation, such as ''length_offsets'', or false.')
    ELSE '_rna_given_offsets'
END) AS _rna_offset;
