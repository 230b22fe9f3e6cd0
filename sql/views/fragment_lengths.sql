-- The distribution of fragment lengths, from one end of a pair to the other. Only unspliced fragments that map once
-- and have 1,000 bases of exon ahead of their first base are measured, up to that length: no intron can then lie
-- between the mates, and long fragments have the same chance as short ones.
-- One row per sample, kind of fragment and length that occurs.
-- Reads: needs_reads, read_libraries, stored_fragment_lengths
CREATE OR REPLACE VIEW fragment_lengths AS
WITH totals AS (
    SELECT l.sample_id, f.paired, f.length, sum(f.fragments)::BIGINT AS fragments
    FROM _rna.fragment_lengths AS f
    INNER JOIN _rna.read_libraries AS l ON f.library_key = l.library_key
    GROUP BY l.sample_id, f.paired, f.length
)

SELECT sample_id, paired, length, fragments, fragments / sum(fragments) OVER (PARTITION BY sample_id, paired) AS share
FROM totals
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW fragment_lengths IS 'One row per sample and length: the fragments that were measured in long exons.';
COMMENT ON COLUMN fragment_lengths.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN fragment_lengths.paired IS 'Whether they are pairs. A single read shows only its own length.';
COMMENT ON COLUMN fragment_lengths.length IS 'Bases from the first aligned one to the last, at most 1,000.';
COMMENT ON COLUMN fragment_lengths.fragments IS 'The measured fragments of that length.';
COMMENT ON COLUMN fragment_lengths.share IS 'Of the sample''s measured pairs, or of its measured single reads.';
