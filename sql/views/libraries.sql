-- One row per input file of a sample.
-- Reads: hits_caveats, stored_libraries
CREATE OR REPLACE VIEW libraries AS
SELECT
    sample_id,
    kind,
    path,
    paired,
    strand,
    declared_strand,
    forward_fragments,
    reverse_fragments,
    aligner,
    aligner_command,
    reference,
    reported_hits,
    'It ' || c.caveat AS hits_caveat,
    records,
    mapped_records,
    records - mapped_records AS unmapped_records,
    secondary_records,
    supplementary_records,
    unmatched_records,
    has_alignments,
    checksum
FROM _rna.libraries
LEFT JOIN _rna.hits_caveats AS c USING (reported_hits);  -- noqa: ST07

COMMENT ON VIEW libraries IS 'One row per input file of a sample.';
COMMENT ON COLUMN libraries.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN libraries.kind IS 'What the file holds: alignments, counts or exon counts.';
COMMENT ON COLUMN libraries.path IS 'The file.';
COMMENT ON COLUMN libraries.paired IS 'Whether any record is flagged as paired.';
COMMENT ON COLUMN libraries.strand IS 'The strand that it is counted on: none, forward or reverse.';
COMMENT ON COLUMN libraries.declared_strand IS 'The strand that the user gave, or auto.';
COMMENT ON COLUMN libraries.forward_fragments IS 'Fragments that can tell the strand and say forward.';
COMMENT ON COLUMN libraries.reverse_fragments IS 'Fragments that can tell the strand and say reverse.';
COMMENT ON COLUMN libraries.aligner IS 'The aligner that the header names, in lower case.';
COMMENT ON COLUMN libraries.aligner_command IS 'The aligner''s command line.';
COMMENT ON COLUMN libraries.reference IS 'What the reads were aligned to: genome or transcriptome.';
COMMENT ON COLUMN libraries.reported_hits IS
'Which placements of a read the file holds: all (worse ones too), best, primary, or one. NULL if too small to tell.';
COMMENT ON COLUMN libraries.hits_caveat IS 'What that does to the fuzzy counts.';
COMMENT ON COLUMN libraries.records IS 'All records of the file. NULL for a file of counts.';
COMMENT ON COLUMN libraries.mapped_records IS 'Mapped records: the rows of alignments.';
COMMENT ON COLUMN libraries.unmapped_records IS 'Unmapped records.';
COMMENT ON COLUMN libraries.secondary_records IS 'Records with flag 0x100.';
COMMENT ON COLUMN libraries.supplementary_records IS 'Records with flag 0x800.';
COMMENT ON COLUMN libraries.unmatched_records IS 'Mapped records on chromosomes that the annotation lacks.';
COMMENT ON COLUMN libraries.has_alignments IS 'Whether its records are stored in alignments.';
COMMENT ON COLUMN libraries.checksum IS 'The CRC-32 and the number of the file''s bytes.';
