-- The relation that an argument such as `source` names, or else the usual one.
-- With `study`, a name means that study's relation if it has one; any other name may be a CTE.
-- It must have the columns `needed`, which by default are those that functions read of the usual one.
-- `given` and `usual` go into COLUMNS(), so they cannot hold an error().
-- At most one of the CTEs is read, and the other costs no planning.
-- Reads: _rna_exists, _rna_having, _rna_quoted, _rna_study
CREATE OR REPLACE TEMP MACRO _rna_input(argument, given, usual, study, needed := NULL) AS TABLE
WITH _rna_of_study AS (  -- noqa: ST03
    SELECT *
    FROM query_table(CASE
        WHEN _rna_exists(_rna_study(study) || '.' || coalesce(given::VARCHAR, usual))
            THEN _rna_quoted(study) || '.' || coalesce(given::VARCHAR, usual)
        ELSE coalesce(given::VARCHAR, usual)
    END)
),

_rna_as_usual AS (  -- noqa: ST03
    SELECT *
    FROM query_table(if(_rna_exists(usual), usual, error(
        'The current database is not a study and has no ' || usual || '. Name an attached study with '
        || 'study := ''name'', or a relation with ' || argument || ' := ''name''.'
    )))
)

SELECT COLUMNS(_rna_having(  -- noqa: PRS
    *,
    coalesce(needed, string_split(CASE usual
        WHEN 'samples' THEN 'sample_id'
        WHEN 'counts' THEN 'sample_id, gene_id, count'
        WHEN 'exon_counts' THEN 'sample_id, gene_id, exon_id, count'
        WHEN 'trapezoids' THEN 'sample_id, gene_id, a, b, c, d, centroid'
        WHEN 'coverage' THEN 'sample_id, gene_id, start, stop, depth'
        WHEN 'read_hits' THEN 'sample_id, class_id, fragments, gene_id, transcript_id, distance, effective_length'
        WHEN 'length_offsets' THEN 'sample_id, gene_id, log_offset'
    END, ', ')),
    argument,
    coalesce(given::VARCHAR, usual)
))
FROM query_table(CASE
    WHEN
        coalesce(given::VARCHAR, usual, '') = ''
        OR split_part(lower(given::VARCHAR), ' ', 1) IN ('select', 'from', 'with')
        THEN error(argument || ' := takes the name of a table, view or CTE.')
    WHEN given::VARCHAR LIKE '[%]' THEN error(argument || ' := takes the name of a table, view or CTE, not a list.')
    WHEN study IS NOT NULL THEN '_rna_of_study'
    ELSE coalesce(given::VARCHAR, '_rna_as_usual')
END);
