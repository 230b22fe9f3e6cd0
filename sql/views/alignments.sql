-- One row per mapped record. After `edits` come the columns that `load --keep` asked for.
-- Reads: needs_reads, records
CREATE OR REPLACE VIEW alignments AS
SELECT
    sample_id,
    read_id,
    flag,
    chrom,
    start,
    stop,
    mapq,
    cigar,
    * EXCLUDE (library_key, class_id, sample_id, read_id, flag, chrom, start, stop, mapq, cigar)
FROM _rna.records
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_reads);

COMMENT ON VIEW alignments IS 'One row per mapped record.';
COMMENT ON COLUMN alignments.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN alignments.read_id IS
'A number shared by a fragment''s mates and placements. It depends on the order of the file.';
COMMENT ON COLUMN alignments.flag IS 'The SAM flag.';
COMMENT ON COLUMN alignments.chrom IS 'The chromosome, by its name in the annotation if it has one there.';
COMMENT ON COLUMN alignments.start IS 'The first aligned base, from 1.';
COMMENT ON COLUMN alignments.stop IS 'The last aligned base.';
COMMENT ON COLUMN alignments.mapq IS 'The mapping quality.';
COMMENT ON COLUMN alignments.cigar IS 'The CIGAR.';
COMMENT ON COLUMN alignments.nh IS 'The NH tag, or without one the number of the read''s placements in the file.';
COMMENT ON COLUMN alignments.score IS 'The AS tag.';
COMMENT ON COLUMN alignments.edits IS 'The NM tag.';
