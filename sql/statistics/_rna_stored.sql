-- These columns of one of the study's own relations. No rows where there is no study.
-- Reads: _rna_exists, _rna_quoted, _rna_study
CREATE OR REPLACE TEMP MACRO _rna_stored(relation, names, study) AS TABLE
SELECT *
FROM query(
    CASE
        WHEN
            _rna_exists(_rna_quoted(study) || '.' || relation)
            AND if(starts_with(relation, '_rna.'), TRUE, _rna_exists(_rna_quoted(study) || '._rna.format'))
            THEN format('SELECT {} FROM {}.{}', names, _rna_study(study), relation)
        ELSE 'SELECT NULL::VARCHAR AS ' || replace(names, ', ', ', NULL::VARCHAR AS ') || ' LIMIT 0'
    END
);
