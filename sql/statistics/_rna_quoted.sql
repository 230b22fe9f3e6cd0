-- The name of the database that a function reads, ready for the text of a query: the one named, else the current one.
CREATE OR REPLACE TEMP MACRO _rna_quoted(study) AS
'"' || replace(coalesce(study, current_database()), '"', '""') || '"';
