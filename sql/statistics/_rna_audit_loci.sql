-- The judgements of `spurious_genes`, or no rows if `obstacles`, a result of `_rna_obstacles`, is in the way.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO _rna_audit_loci(obstacles, sheet, study) AS TABLE
SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.numbers['spurious'])::BOOLEAN AS spurious,
    unnest(answer.texts['assistant_id']) AS assistant_id
FROM _rna_apply(
    'spurious',
    {
        'obstacle': (SELECT obstacle.silent_copies FROM query_table(obstacles) AS obstacle),
        'session': _rna_session(),
        'database': coalesce(study, current_database()),
        'fasta': NULL,
        'unannotated': TRUE,
        'request': { 'name': 'spurious_genes', 'model': NULL, 'threshold': NULL }
    },
    NULL, sheet, study
) AS answer;
