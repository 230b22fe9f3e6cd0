-- What keeps `audit` from each of its checks, in words; NULL where nothing does. A check needs its evidence in every
-- fitted sample, since correcting only some would itself look like a change. One row; `unchecked` says it all.
-- `run` adds the refusals of steps that failed for other reasons.
-- Reads: _rna_fitted, _rna_listed, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_obstacles(sheet, study, degnorm_refusal := NULL, spurious_refusal := NULL) AS TABLE
WITH _rna_files AS (
    SELECT fitted.sample_id, library.* EXCLUDE (sample_id)
    FROM _rna_fitted(sheet, study) AS fitted
    LEFT JOIN _rna_stored('main.libraries', 'sample_id, kind, reference, reported_hits, has_alignments', study)
        AS library ON fitted.sample_id = library.sample_id AND library.kind = 'alignments'
),

_rna_lacks AS (
    SELECT
        CASE
            WHEN count(file.kind) = 0 THEN 'the study has counts but no reads'
            WHEN count(file.kind) < count(*)
                THEN min(file.sample_id) FILTER (file.kind IS NULL) || ' has counts but no reads'
        END AS reads,
        if(bool_or(file.reference = 'transcriptome'), 'the reads were aligned to transcripts', NULL) AS genome,
        'the file of ' || min(file.sample_id) FILTER (file.reported_hits IN ('primary', 'one'))
        || ' does not list the other places where its reads fit' AS placements,
        min(file.sample_id) FILTER (NOT file.has_alignments::BOOLEAN)
        || ' was loaded with --no-alignments' AS alignments
    FROM _rna_files AS file
),

_rna_checks AS (
    SELECT
        coalesce(lacks.reads, lacks.placements) AS shared_reads,
        coalesce(lacks.reads, lacks.genome, rtrim(degnorm_refusal::VARCHAR, '.')) AS degradation,
        coalesce(lacks.reads, lacks.genome, lacks.placements, lacks.alignments, rtrim(spurious_refusal::VARCHAR, '.'))
            AS silent_copies,
        [shared_reads, degradation, silent_copies] AS reasons
    FROM _rna_lacks AS lacks
),

_rna_by_reason AS (
    SELECT
        checks.reasons[place.number] AS reason,
        min(place.number) AS first_place,
        list(['shared reads', 'degradation', 'silent copies'][place.number] ORDER BY place.number) AS names
    FROM _rna_checks AS checks
    CROSS JOIN range(1, 4) AS place (number)
    GROUP BY reason
)

SELECT
    checks.* EXCLUDE (reasons),
    (
        SELECT
            string_agg(
                'Not checked for ' || _rna_listed(gap.names) || ': ' || gap.reason || '.', ' ' ORDER BY gap.first_place
            )
        FROM _rna_by_reason AS gap
    ) AS unchecked
FROM _rna_checks AS checks;
