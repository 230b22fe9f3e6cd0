-- One row per table, view and macro in the study's `main` and `_rna`, with its kind as DROP spells it.
-- The mark changes when a user replaces the object. A view's is a digest of its comment. DuckDB may not keep a macro's
-- comment, so that goes by the words of its definition: sorted, since DuckDB shuffles those of USING and EXCLUDE.
WITH objects AS (
    SELECT database_name, schema_name, table_name AS name, 'TABLE' AS kind, comment AS text
    FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name AS name, 'VIEW' AS kind, comment AS text
    FROM duckdb_views()
    UNION ALL
    SELECT
        database_name,
        schema_name,
        function_name AS name,
        if(function_type = 'macro', 'MACRO', 'MACRO TABLE') AS kind,
        array_to_string(list_sort(regexp_extract_all(lower(macro_definition), '\w+|[-+*/<=>]')), ' ') AS text
    FROM duckdb_functions()
)

SELECT DISTINCT schema_name, name, kind, left(md5(kind || coalesce(text, '')), 12) AS mark
FROM objects
WHERE database_name = current_database() AND schema_name IN ('main', '_rna')
