-- Which score ranks a read's placements in each library, and what one good-quality mismatch costs in it.
-- STAR repeats the pair's score on both mates. HISAT2 and bowtie2 score each mate, and only bowtie2's local mode scores
-- above 0. Their command line may change the cost, as RSEM's does.
-- BLAST's bit scores are kept in tenths, and a mismatch costs 5.5 under megablast's defaults.
-- Other aligners are judged by NM, with a clipped base as half an edit. MAPQ does not rank placements.
-- One row per library.
-- Reads: stored_libraries
CREATE OR REPLACE VIEW _rna.scoring AS
SELECT
    library_key,
    reference IS NOT DISTINCT FROM 'transcriptome' AS on_transcripts,
    CASE
        WHEN aligner IN ('star', 'starlong') THEN 'first_score'
        WHEN aligner IN ('hisat', 'hisat2', 'bowtie2', 'blast') THEN 'summed_score'
        ELSE 'edits'
    END AS score,
    CASE
        WHEN score = 'edits' THEN 1
        WHEN score = 'first_score' THEN 2
        WHEN aligner = 'blast' THEN 55
        ELSE
            coalesce(nullif(try_cast(regexp_extract(aligner_command, '--mp[ =](\d+)', 1) AS INTEGER), 0), 6)
            + if(
                aligner = 'bowtie2' AND highest_score > 0,
                coalesce(try_cast(regexp_extract(aligner_command, '--ma[ =](\d+)', 1) AS INTEGER), 2),
                0
            )
    END AS mismatch_cost
FROM _rna.libraries;
