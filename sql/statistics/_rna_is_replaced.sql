-- Whether a user has put a view of their own in place of one of the study's. Theirs lacks the comment.
CREATE OR REPLACE TEMP MACRO _rna_is_replaced(own_view, study) AS
NOT EXISTS (
    SELECT 1
    FROM duckdb_views() AS stored
    WHERE lower(stored.database_name) = lower(coalesce(study, current_database()))
        AND (stored.schema_name, stored.view_name) = ('main', own_view) AND stored.comment IS NOT NULL
);
