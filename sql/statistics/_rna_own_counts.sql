-- One row if `own` says rightly whether `source` is the study's own `counts`; a CTE or a frame may hide that name.
-- Either way the planner knows, so a branch of a query that is joined to no row never runs.
-- Only the view has a column that is reached through the study's name. Otherwise the decoy struct answers to it.
-- `usual` asks the same about another of the study's views that has a gene_id.
-- Reads: _rna_exists, _rna_quoted
CREATE OR REPLACE TEMP MACRO _rna_own_counts(source, study, own, usual := 'counts') AS TABLE
SELECT *
FROM query(
    CASE
        WHEN coalesce(source, usual) != usual OR NOT _rna_exists(_rna_quoted(study) || '._rna.counts')
            THEN 'SELECT 1 WHERE NOT ' || own
        WHEN study IS NOT NULL THEN 'SELECT 1 WHERE ' || own
        ELSE format(
            'SELECT 1 FROM (SELECT {{main: {{{2}: {{gene_id: 0}}}}}} AS {0}) LEFT JOIN {2} ON false'
            || ' WHERE (typeof({0}.main.{2}.gene_id) = ''VARCHAR'') = {1}',
            _rna_quoted(study), own, usual
        )
    END
);
