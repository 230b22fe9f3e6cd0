-- The judgements of `spurious_genes`, or no rows if `obstacles`, a result of `_rna_obstacles`, is in the way.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO _rna_audit_loci(obstacles, sheet, study) AS TABLE
SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.numbers['spurious'])::BOOLEAN AS spurious,
    unnest(answer.texts['assistant_id']) AS assistant_id
FROM _rna_spurious(
    { 'name': 'spurious_genes', 'model': NULL, 'threshold': NULL },
    NULL, TRUE, sheet, study,
    obstacle := (SELECT known.silent_copies FROM query_table(obstacles) AS known)
) AS answer;
