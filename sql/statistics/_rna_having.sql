-- All columns of the relation that a user gave as an argument; but an error if it lacks one that is needed:
--   SELECT COLUMNS(_rna_having(*, ['gene_id', 'padj'], 'result', result)) FROM query_table(result)
-- The error must come while the query is bound, before DuckDB's own. Only COLUMNS() sees a CTE's columns then, and it
-- cannot call error(). So it is asked for a column whose name is the message.
-- A stored macro cannot count on finding another, so catalog.py writes this body into those of sql/queries.
CREATE OR REPLACE TEMP MACRO _rna_having(_rna_found, _rna_needed, _rna_argument, _rna_given) AS
coalesce(
    list_transform(
        nullif(list_filter(_rna_needed, lambda _rna_name: NOT list_contains(
            lower(_rna_found::VARCHAR)::VARCHAR[], lower(_rna_name)
        )), [])[:1],
        lambda _rna_name: format(
            '{0}" is missing from ''{1}'', which has {2}. {3} := takes a relation with {4}. '
            || 'Name another, add the column, or rename one with AS. "{0}',
            _rna_name, _rna_given, _rna_found::VARCHAR, _rna_argument, _rna_needed::VARCHAR
        )
    ),
    _rna_found
);
