-- A result of `_rna.hit_classes` with names for its keys, and with what a model of abundance needs to know.
-- The effective length is the number of places where a fragment can start: the length of the transcript, or of the
-- gene's united exons, less the mean length of the fragments that fit into it.
-- Reads: contigs, read_libraries, stored_fragment_lengths, stored_genes
CREATE OR REPLACE MACRO _rna.described_hits(hits, internals := '_rna') AS TABLE
WITH _rna_mean_lengths AS (
    SELECT
        f.library_key,
        room.bases,
        sum(f.length * f.fragments) / sum(f.fragments) AS mean_length
    FROM query_table(internals || '.fragment_lengths') AS f
    INNER JOIN range(10, 1001, 10) AS room (bases) ON f.length <= room.bases
    GROUP BY f.library_key, room.bases
)

SELECT
    l.sample_id,
    -- Classes are numbered within their library.
    l.replicate * 10000000000 + h.class_id AS class_id,
    h.fragments,
    g.gene_id,
    c.name AS transcript_id,
    h.distance,
    0.5 ** h.distance AS possibility,
    coalesce(c.length, g.length) - coalesce(m.mean_length, 1) + 1 AS effective_length
FROM query_table(hits) AS h
INNER JOIN query_table(internals || '.read_libraries') AS l ON h.library_key = l.library_key
LEFT JOIN query_table(internals || '.genes') AS g ON h.gene_key = g.gene_key
LEFT JOIN query_table(internals || '.contigs') AS c ON h.library_key = c.library_key AND h.contig = c.contig
LEFT JOIN _rna_mean_lengths AS m
    ON h.library_key = m.library_key AND least(coalesce(c.length, g.length), 1000) // 10 * 10 = m.bases;
