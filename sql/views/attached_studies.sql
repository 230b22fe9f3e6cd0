-- One row: how many studies are attached. `FROM other.f()` would read the current one, so with several, functions
-- refuse to guess.
CREATE OR REPLACE VIEW _rna.attached_studies AS
SELECT
    count(*) AS studies,
    'Several studies are attached (' || string_agg(database_name, ', ' ORDER BY database_name) || '). '
    || 'Name one with study := ''name''.' AS refusal
FROM duckdb_tables()
WHERE schema_name = '_rna' AND table_name = 'format';
