-- The relation that an argument such as `source` names, or else the usual one.
-- With `study`, a name means that study's relation if it has one; any other name may be a CTE.
-- Reads: _rna_exists, _rna_quoted
CREATE OR REPLACE TEMP MACRO _rna_input(argument, given, usual, study) AS TABLE
SELECT *
FROM query_table(
    CASE
        WHEN study IS NOT NULL AND NOT _rna_exists(_rna_quoted(study) || '._rna.format')
            THEN error('No study is attached as ''' || study || '''. SHOW DATABASES lists the names.')
        WHEN study IS NOT NULL AND _rna_exists(_rna_quoted(study) || '.' || coalesce(given, usual))
            THEN _rna_quoted(study) || '.' || coalesce(given, usual)
        WHEN given IS NOT NULL THEN given
        WHEN _rna_exists(usual) THEN usual
        ELSE error(
            'The current database is not a study and has no ' || usual || '. Name an attached study with '
            || 'study := ''name'', or a relation with ' || argument || ' := ''name''.'
        )
    END
);
