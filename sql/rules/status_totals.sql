-- Where a library's records went. `assigned` and `multiread_hits` name results of the macros of those names.
-- A multi-mapped read is one fragment with several placements; featureCounts' summary counts the placements.
-- On a transcriptome, a read whose placements all lie in one gene is assigned, and one on no gene has no feature.
-- One row per library and status.
-- Reads: placement_facts, read_classes, scoring
CREATE OR REPLACE MACRO _rna.status_totals(assigned, multiread_hits) AS TABLE
WITH outcomes AS (
    SELECT
        h.library_key,
        h.read_class_id,
        any_value(h.fragments) AS fragments,
        CASE
            WHEN NOT any_value(s.on_transcripts) THEN 'multi_mapping'
            WHEN count(h.gene_key) = 0 THEN 'no_features'
            WHEN count(h.gene_key) = count(*) AND min(h.gene_key) = max(h.gene_key) THEN 'assigned'
            ELSE 'multi_mapping'
        END AS status
    FROM query_table(multiread_hits) AS h
    INNER JOIN _rna.scoring AS s ON h.library_key = s.library_key
    GROUP BY h.library_key, h.read_class_id
),

parts AS (
    SELECT library_key, status, fragments, 0 AS placements, 0 AS records
    FROM outcomes
    UNION ALL
    SELECT o.library_key, o.status, 0 AS fragments, r.fragments AS placements, r.fragments * f.records AS records
    FROM _rna.read_classes AS r
    INNER JOIN outcomes AS o ON r.library_key = o.library_key AND r.read_class_id = o.read_class_id
    INNER JOIN _rna.placement_facts AS f ON r.library_key = f.library_key AND r.class_id = f.class_id
    UNION ALL
    SELECT
        library_key,
        status,
        if(status IN ('supplementary', 'unmapped_mate'), 0, any_value(placements)) AS fragments,
        any_value(placements) AS placements,
        any_value(placements * records) AS records
    FROM query_table(assigned)
    WHERE status != 'multi_mapping'
    GROUP BY library_key, class_id, status
)

SELECT
    library_key,
    status,
    sum(fragments)::BIGINT AS fragments,
    sum(placements)::BIGINT AS placements,
    sum(records)::BIGINT AS records
FROM parts
GROUP BY library_key, status;
