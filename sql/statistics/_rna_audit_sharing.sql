-- `_rna_sharing` of the fitted samples, or no rows if `obstacles`, a result of `_rna_obstacles`, is in the way.
-- The silent copies in `loci`, a result of `spurious_genes`, take no part, so their sources get the shared reads.
-- The hits are read as they are stored, since the view `read_hits` refuses a study without reads.
-- Reads: _rna_exists, _rna_fitted, _rna_literal, _rna_quoted, _rna_sharing
CREATE OR REPLACE TEMP MACRO _rna_audit_sharing(obstacles, loci, sheet, study) AS TABLE
WITH _rna_usable_hits AS NOT MATERIALIZED (  -- noqa: ST03
    SELECT hit.*
    FROM query(
        if(
            _rna_exists(_rna_quoted(study) || '._rna.hits'),
            format(
                'FROM {0}._rna.described_hits({1} || ''.hits'', internals := {1})',
                _rna_quoted(study), _rna_literal(_rna_quoted(study) || '._rna')
            ),
            'SELECT '''' AS sample_id, 0 AS class_id, 0 AS fragments, '''' AS gene_id, '''' AS transcript_id,'
            || ' 0 AS distance, 0 AS effective_length LIMIT 0'
        )
    ) AS hit
    SEMI JOIN _rna_fitted(sheet, study) AS fitted ON hit.sample_id = fitted.sample_id
    ANTI JOIN query_table(loci) AS locus ON hit.gene_id = locus.gene_id AND locus.spurious
    WHERE (SELECT obstacle.shared_reads IS NULL FROM query_table(obstacles) AS obstacle)
)

SELECT * FROM _rna_sharing('_rna_usable_hits');
