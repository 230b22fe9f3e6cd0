-- The offsets of `degnorm(method := 'decay')`, or no rows if `obstacles`, a result of `_rna_obstacles`, is in the way.
-- Reads: _rna_apply, _rna_exists, _rna_quoted, _rna_spooled
CREATE OR REPLACE TEMP MACRO _rna_audit_losses(obstacles, sheet, study) AS TABLE
WITH _rna_no_runs AS (  -- noqa: ST03
    SELECT NULL AS sample_id, NULL AS gene_id, NULL AS start, NULL AS stop, NULL AS depth
    WHERE FALSE
),

_rna_spool AS MATERIALIZED (
    SELECT spooled AS receipt
    FROM _rna_spooled(
        if(_rna_exists(_rna_quoted(study) || '._rna.format'), 'coverage', '_rna_no_runs'), NULL, sheet, study,
        needs_genome := FALSE
    ) AS spooled
),

_rna_fit AS MATERIALIZED (
    SELECT answer.texts['gene_id'] AS gene_ids, answer.texts['sample_id'] AS sample_ids, answer.numbers
    FROM _rna_apply(
        'degnorm',
        {
            'obstacle': (SELECT obstacle.degradation FROM query_table(obstacles) AS obstacle),
            'method': 'decay',
            'spool': (SELECT spool.receipt FROM _rna_spool AS spool)
        },
        NULL, sheet, study
    ) AS answer
)

SELECT
    unnest(flatten(list_transform(fit.sample_ids, lambda id: repeat([id], len(fit.gene_ids))))) AS sample_id,
    unnest(repeat(fit.gene_ids, len(fit.sample_ids))) AS gene_id,
    unnest(fit.numbers['log_offset']) AS log_offset
FROM _rna_fit AS fit;
