-- These columns of one of the study's own relations, as text. No rows where there is no study.
-- Reads: _rna_study
CREATE OR REPLACE TEMP MACRO _rna_stored(relation, names, study) AS TABLE
SELECT *
FROM query(coalesce(
    'SELECT ' || array_to_string(names, ', ') || ' FROM ' || _rna_study(study) || '.' || relation,
    'SELECT ' || array_to_string(list_transform(names, lambda n: 'NULL::VARCHAR AS ' || n), ', ') || ' LIMIT 0'
));
