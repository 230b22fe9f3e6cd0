-- `read_hits` under another scoring rule, from the stored classes: no file is read.
-- Each value that goes into the text of the query is a number, a truth value or a word from a list.
-- Reads: _rna_one_study, _rna_quoted, _rna_stored, _rna_study
CREATE OR REPLACE TEMP MACRO rescored_hits(
    score := NULL, mismatch_cost := NULL, tolerance := 0.5, max_distance := NULL, genes_only := FALSE, study := NULL
) AS TABLE
SELECT hit.*
FROM query(format(
    'WITH _rna_assigned AS MATERIALIZED (FROM {0}._rna.assignments(internals := {1})),'
    || ' _rna_multireads AS MATERIALIZED (FROM {0}._rna.multiread_hits(''_rna_assigned'', score := {2},'
    || ' mismatch_cost := {3}, tolerance := {4}, genes_only := {5}, internals := {1})),'
    || ' _rna_classes AS (FROM {0}._rna.hit_classes(''_rna_assigned'', ''_rna_multireads'', internals := {1}))'
    || ' FROM {0}._rna.described_hits(''_rna_classes'', internals := {1})',
    _rna_study(study),
    '''' || replace(_rna_quoted(study), '''', '''''') || '._rna''',
    CASE
        WHEN score IS NULL THEN 'NULL'
        WHEN lower(score::VARCHAR) NOT IN ('first_score', 'summed_score', 'edits')
            THEN error('score := takes first_score (AS, once), summed_score (the AS of both mates) or edits (NM).')
        WHEN lower(score::VARCHAR) != 'edits' AND mismatch_cost IS NULL
            THEN error('Say with mismatch_cost := what one mismatch costs in that score.')
        ELSE '''' || lower(score::VARCHAR) || ''''
    END,
    CASE
        WHEN mismatch_cost::DOUBLE <= 0 THEN error('mismatch_cost := takes a number above 0.')
        ELSE if(mismatch_cost IS NULL, 'NULL', least(mismatch_cost::DOUBLE, 1e9)::VARCHAR)
    END,
    CASE
        WHEN least(tolerance::DOUBLE, max_distance::DOUBLE) < 0
            THEN error('tolerance := and max_distance := take numbers of mismatches, from 0.')
        ELSE least(coalesce(tolerance::DOUBLE, 0.5), 1e9)
    END,
    coalesce(genes_only::BOOLEAN, FALSE)
)) AS hit
WHERE (hit.distance > max_distance::DOUBLE) IS NOT TRUE
    AND NOT EXISTS (SELECT 1 FROM _rna_one_study(study))
    AND NOT EXISTS (SELECT 1 FROM _rna_stored('_rna.needs_reads', 'sample_id', study));

COMMENT ON MACRO TABLE rescored_hits IS  -- noqa: PRS
'read_hits under another rule. score: first_score, summed_score or edits; mismatch_cost: one mismatch in that score;
tolerance: mismatches that still tie; max_distance: worse hits are dropped; genes_only: so are placements on no gene.';
