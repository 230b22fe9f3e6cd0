-- Where a library's records went. `assigned` names a result of `_rna.assignments`.
-- A multi-mapped read is one fragment with several placements; featureCounts' summary counts the placements.
-- One row per library and status.
-- Reads: read_classes
CREATE OR REPLACE MACRO _rna.status_totals(assigned) AS TABLE
WITH classes AS (
    SELECT DISTINCT library_key, class_id, status, placements, records
    FROM query_table(assigned)
),

totals AS (
    SELECT library_key, status, sum(placements) AS placements, sum(placements * records) AS records
    FROM classes
    GROUP BY library_key, status
),

multireads AS (
    SELECT library_key, sum(fragments) AS fragments
    FROM (SELECT DISTINCT library_key, read_class_id, fragments FROM _rna.read_classes) AS reads
    GROUP BY library_key
)

SELECT
    t.library_key,
    t.status,
    CASE
        WHEN t.status IN ('supplementary', 'unmapped_mate') THEN 0
        WHEN t.status = 'multi_mapping' THEN m.fragments
        ELSE t.placements
    END::BIGINT AS fragments,
    t.placements::BIGINT AS placements,
    t.records::BIGINT AS records
FROM totals AS t
LEFT JOIN multireads AS m ON t.library_key = m.library_key;
