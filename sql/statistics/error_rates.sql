-- The share of wrong bases, by which consistent_mismatches() tests: in the regions that it searches, without the
-- positions that have too many mismatches.
-- One row per file and class of base quality, which reaches from min_quality to the next.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO error_rates(
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        { 'name': 'error_rates' },
        fasta, unannotated, sheet, study
    ) AS answer
)

SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.texts['path']) AS path,
    unnest(answer.numbers['min_quality'])::INTEGER AS min_quality,
    unnest(answer.numbers['error_rate']) AS error_rate
FROM _rna_found AS answer;

COMMENT ON MACRO TABLE error_rates IS  -- noqa: PRS
'One row per file and class of base quality: the share of wrong bases, estimated in the linked loci.';
