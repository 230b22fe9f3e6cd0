-- How many fragments that map once skip each intron (an N in the CIGAR), whether or not they count for a gene.
-- Both mates together count once. An intron is annotated if it lies between two successive exons of a transcript.
-- One row per sample and intron that it has.
-- Reads: contigs, needs_genome, read_libraries, stored_exons, stored_junction_counts
CREATE OR REPLACE VIEW junction_counts AS
WITH annotated AS (
    SELECT DISTINCT
        chrom,
        lag(stop) OVER (PARTITION BY transcript_key, chrom ORDER BY start) + 1 AS intron_start,
        start - 1 AS intron_stop
    FROM _rna.exons
),

skipped AS (
    SELECT l.sample_id, coalesce(c.chrom, c.name) AS chrom, j.start, j.stop, sum(j.count)::BIGINT AS count
    FROM _rna.junction_counts AS j
    INNER JOIN _rna.contigs AS c ON j.library_key = c.library_key AND j.contig = c.contig
    INNER JOIN _rna.read_libraries AS l ON j.library_key = l.library_key
    GROUP BY ALL
)

SELECT s.sample_id, s.chrom, s.start, s.stop, s.count, a.chrom IS NOT NULL AS annotated
FROM skipped AS s
LEFT JOIN annotated AS a ON s.chrom = a.chrom AND s.start = a.intron_start AND s.stop = a.intron_stop
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_genome);

COMMENT ON VIEW junction_counts IS 'One row per sample and intron that its reads skip.';
COMMENT ON COLUMN junction_counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN junction_counts.chrom IS 'The chromosome.';
COMMENT ON COLUMN junction_counts.start IS 'The intron''s first base.';
COMMENT ON COLUMN junction_counts.stop IS 'The intron''s last base.';
COMMENT ON COLUMN junction_counts.count IS 'Fragments that map once and skip it.';
COMMENT ON COLUMN junction_counts.annotated IS 'Whether a transcript of the annotation has this intron.';
