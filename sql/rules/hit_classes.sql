-- All mapped fragments, in classes that have the same hits at the same distances. Every count of ambiguous reads
-- derives from these. `assigned` and `multiread_hits` name results of the macros of those names.
-- One row per class and gene; on a transcriptome, per class and transcript. gene_key is NULL for no gene.
-- Reads: multiread_hits, placement_facts, scoring
CREATE OR REPLACE MACRO _rna.hit_classes(assigned, multiread_hits, internals := '_rna') AS TABLE
WITH _rna_hits AS NOT MATERIALIZED (
    SELECT h.library_key, 2 * h.read_class_id AS class_id, h.fragments, h.gene_key, h.contig, h.distance
    FROM query_table(multiread_hits) AS h
    UNION ALL
    -- A fragment that maps once can still lie where genes overlap. They tie.
    SELECT
        a.library_key,
        2 * a.class_id + 1 AS class_id,
        a.placements,
        a.gene_key,
        if(s.on_transcripts AND a.gene_key IS NOT NULL, f.contig, NULL) AS contig,
        0 AS distance
    FROM query_table(assigned) AS a
    INNER JOIN query_table(internals || '.placement_facts') AS f
        ON a.library_key = f.library_key AND a.class_id = f.class_id
    INNER JOIN query_table(internals || '.scoring') AS s ON a.library_key = s.library_key
    WHERE a.status IN ('assigned', 'ambiguity', 'no_features')
),

-- The sum of the hashes of a class's hits stands for the set, whatever its order. The hash of 0 is 0, hence the + 2.
_rna_fingerprints AS (
    SELECT
        h.library_key,
        h.class_id,
        any_value(h.fragments) AS fragments,
        sum(hash(
            hash(4294967296 * (coalesce(h.gene_key, -1) + 2) + coalesce(h.contig, -1)) // 2 + hash(h.distance) // 2
        )) AS hits,
        count(*) AS size
    FROM _rna_hits AS h
    GROUP BY h.library_key, h.class_id
),

_rna_alike AS (
    SELECT f.library_key, min(f.class_id) AS class_id, sum(f.fragments)::BIGINT AS fragments
    FROM _rna_fingerprints AS f
    GROUP BY f.library_key, f.hits, f.size
)

SELECT h.library_key, h.class_id, a.fragments, h.gene_key, h.contig, h.distance
FROM _rna_hits AS h
INNER JOIN _rna_alike AS a ON h.library_key = a.library_key AND h.class_id = a.class_id;
