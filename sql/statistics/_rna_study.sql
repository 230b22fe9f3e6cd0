-- The quoted name of the study that a function reads: the one named, else the current database.
-- NULL where none is named and the current database is not a study.
-- Reads: _rna_exists
CREATE OR REPLACE TEMP MACRO _rna_study(study) AS
CASE
    WHEN _rna_exists('"' || replace(coalesce(study, current_database()), '"', '""') || '"._rna.format')
        THEN '"' || replace(coalesce(study, current_database()), '"', '""') || '"'
    WHEN study IS NOT NULL
        THEN error('No study is attached as ''' || study || '''. SHOW DATABASES lists the names.')
END;
