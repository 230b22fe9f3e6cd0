-- What became of each sample's fragments. Each of the three columns adds up to the sample's total.
-- Reads: needs_reads, read_libraries, stored_statuses
CREATE OR REPLACE VIEW assignment_summary AS
SELECT
    l.sample_id,
    s.status,
    sum(s.fragments)::BIGINT AS fragments,
    sum(s.placements)::BIGINT AS placements,
    sum(s.records)::BIGINT AS records
FROM _rna.statuses AS s
INNER JOIN _rna.read_libraries AS l ON s.library_key = l.library_key
GROUP BY l.sample_id, s.status
HAVING NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW assignment_summary IS 'One row per sample and status that occurs: what became of its fragments.';
COMMENT ON COLUMN assignment_summary.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN assignment_summary.status IS
'assigned, ambiguity, no_features, multi_mapping, unmapped; or supplementary or unmapped_mate, which are no fragments.';
COMMENT ON COLUMN assignment_summary.fragments IS 'Reads or pairs, each once.';
COMMENT ON COLUMN assignment_summary.placements IS
'As in featureCounts'' summary: a multi-mapped fragment once for each place.';
COMMENT ON COLUMN assignment_summary.records IS 'Records of the files.';
