-- What a library's reads say of its strand.
-- A fragment can tell if it maps once and every exon that it touches lies the same way round.
-- One row per library.
-- Reads: stored_libraries, oriented_touches, placement_facts
CREATE OR REPLACE VIEW _rna.strand_evidence AS
WITH senses AS (
    SELECT
        library_key,
        class_id,
        bool_or(sense1 = 1 OR sense2 = 1) IS TRUE AS with_sense,
        bool_or(sense1 = -1 OR sense2 = -1) IS TRUE AS against_sense
    FROM _rna.oriented_touches
    GROUP BY library_key, class_id
),

telling AS (
    SELECT
        f.library_key,
        sum(f.placements * s.with_sense::INTEGER) AS forward_fragments,
        sum(f.placements * s.against_sense::INTEGER) AS reverse_fragments
    FROM senses AS s
    INNER JOIN _rna.placement_facts AS f ON s.library_key = f.library_key AND s.class_id = f.class_id
    WHERE s.with_sense != s.against_sense AND f.places = 1 AND NOT f.supplementary
    GROUP BY f.library_key
)

SELECT
    l.library_key,
    coalesce(t.forward_fragments, 0)::BIGINT AS forward_fragments,
    coalesce(t.reverse_fragments, 0)::BIGINT AS reverse_fragments
FROM _rna.libraries AS l
LEFT JOIN telling AS t ON l.library_key = t.library_key;
