-- The name of the study that a function reads, ready for the text of a query; but an error if it is not a study.
-- Or if its format is newer. No query can read the version while it is being bound, so later formats have a mark.
-- A stored macro cannot count on finding another, so catalog.py writes this body into those of sql/queries.
CREATE OR REPLACE TEMP MACRO _rna_study(_rna_given) AS
CASE
    WHEN (json_serialize_plan(
        'DESCRIBE FROM "' || replace(coalesce(_rna_given, current_database()), '"', '""') || '"._rna.newer_than_2'
    ) ->> 'error') = 'false'
        THEN error(coalesce(_rna_given, current_database()) || ' has a newer format than 2. Upgrade rnaduck.')
    WHEN (json_serialize_plan(
        'DESCRIBE FROM "' || replace(coalesce(_rna_given, current_database()), '"', '""') || '"._rna.format'
    ) ->> 'error') = 'false' THEN '"' || replace(coalesce(_rna_given, current_database()), '"', '""') || '"'
    WHEN _rna_given IS NULL
        THEN error('The current database is not a study. Name an attached study with study := ''name''.')
    ELSE error('No study is attached as ''' || _rna_given || '''. SHOW DATABASES lists the names.')
END;
