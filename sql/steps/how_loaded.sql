-- One row per sample, for `merge`. `contents` is the same wherever the same files were counted in the same way.
-- `settings` says in words what all samples of one load have in common. The strand may differ, and is not among them.
WITH files AS (
    SELECT
        sample_id,
        library_key,
        concat_ws(' ', kind, if(kind = 'alignments', checksum, stamp), strand) AS contents,
        CASE kind
            WHEN 'alignments' THEN [
                'reads aligned to ' || if(reference = 'transcriptome', 'transcripts', 'a genome'),
                if(has_alignments, 'stored alignments', '--no-alignments'),
                '--keep ' || nullif(array_to_string(list_sort(kept), ','), ''),
                '--aliases ' || nullif($aliases, '{}')
            ]
            ELSE [
                'imported ' || kind,
                if(sample_id IN (SELECT e.sample_id FROM _rna.effective_lengths AS e), 'effective lengths', NULL)
            ]
        END AS settings
    FROM _rna.libraries
)

SELECT
    sample_id,
    list_sort(list_distinct(flatten(list(settings)))) AS settings,
    md5(list_sort(list(concat(contents, settings::VARCHAR)))::VARCHAR) AS contents
FROM files
GROUP BY sample_id
ORDER BY min(library_key)
