-- Whether a table or view of this name can be read.
-- Planning a query answers that while the calling query is being bound, where a subquery is not allowed. The name is
-- looked up in the catalogue alone: as a table it could be taken for a Python variable, even the calling query's own.
CREATE OR REPLACE TEMP MACRO _rna_exists(relation) AS
json_extract_string(
    json_serialize_plan('DESCRIBE FROM pragma_table_info(''' || replace(relation, '''', '''''') || ''')'), 'error'
) = 'false';
