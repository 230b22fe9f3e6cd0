-- The rows of `read_distribution`, for the samples that were aligned to a genome.
-- Reads: five_prime_regions, read_libraries, stored_statuses
CREATE OR REPLACE VIEW _rna.fragment_places AS
WITH placed AS (
    SELECT library_key, region, fragments FROM _rna.five_prime_regions
    UNION ALL
    SELECT library_key, status AS region, fragments FROM _rna.statuses
),

totals AS (
    SELECT l.sample_id, r.region, coalesce(sum(p.fragments), 0)::BIGINT AS fragments
    FROM _rna.read_libraries AS l
    CROSS JOIN (VALUES ('exon'), ('intron'), ('intergenic'), ('multi_mapping'), ('unmapped')) AS r (region)
    LEFT JOIN placed AS p ON l.library_key = p.library_key AND r.region = p.region
    WHERE NOT l.on_transcripts
    GROUP BY l.sample_id, r.region
)

SELECT sample_id, region, fragments, fragments / nullif(sum(fragments) OVER (PARTITION BY sample_id), 0) AS share
FROM totals;
