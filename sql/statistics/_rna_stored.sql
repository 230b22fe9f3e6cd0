-- These columns of one of the study's own relations. No rows where there is no study.
-- Reads: _rna_exists, _rna_study
CREATE OR REPLACE TEMP MACRO _rna_stored(relation, names, study) AS TABLE
SELECT *
FROM query(
    CASE
        WHEN _rna_exists(_rna_study(study) || '.' || relation)
            THEN 'SELECT ' || array_to_string(names, ', ') || ' FROM ' || _rna_study(study) || '.' || relation
        ELSE 'SELECT NULL::VARCHAR AS ' || array_to_string(names, ', NULL::VARCHAR AS ') || ' LIMIT 0'
    END
);
