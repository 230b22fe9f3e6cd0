-- A text or NULL, as it is written in the text of a query.
CREATE OR REPLACE TEMP MACRO _rna_literal(text) AS
coalesce('''' || replace(text::VARCHAR, '''', '''''') || '''', 'NULL');
