-- Whether a table or view of this name can be read.
-- Planning a query answers that while the calling query is being bound, where a subquery is not allowed.
CREATE OR REPLACE TEMP MACRO _rna_exists(relation) AS
json_extract_string(json_serialize_plan('DESCRIBE FROM ' || relation), 'error') = 'false';
