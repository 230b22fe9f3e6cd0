-- `counts` under other rules, from the stored classes: no file is read. The rules are in rules/assignments.sql.
-- One row per sample and gene, zeros too.
-- A macro finds other macros only in its caller's database, so the rules are called through query(), by the study's
-- name. Each value that goes into that text is a number, a truth value or a word from a list.
-- Reads: assignments, attached_studies, needs_genome, read_libraries, stored_genes
CREATE OR REPLACE MACRO count_genes(
    strand := 'auto',
    min_mapq := 0,
    multi := 'none',
    overlap := 'vote',
    duplicates := TRUE,
    singletons := TRUE,
    chimeras := TRUE,
    spliced := NULL,
    study := NULL
) AS TABLE
WITH _rna_assigned AS (
    SELECT *
    FROM query(format(
        'FROM "{0}"._rna.assignments(internals := ''"{1}"._rna'', strand := {2}, min_mapq := {3}, {4}, {5}, '
        || 'duplicates := {6}, singletons := {7}, chimeras := {8}, spliced := {9})',
        replace(coalesce(study, current_database()), '"', '""'),
        replace(replace(coalesce(study, current_database()), '"', '""'), '''', ''''''),
        CASE
            WHEN coalesce(lower(strand::VARCHAR), 'auto') = 'auto' THEN 'NULL'
            WHEN lower(strand::VARCHAR) IN ('none', 'unstranded', '0') THEN '''none'''
            WHEN lower(strand::VARCHAR) IN ('forward', '1') THEN '''forward'''
            WHEN lower(strand::VARCHAR) IN ('reverse', '2') THEN '''reverse'''
            ELSE error('strand must be auto, none, forward or reverse.')
        END,
        coalesce(min_mapq::INTEGER, 0),
        CASE
            WHEN lower(multi::VARCHAR) IN ('none', 'false') THEN 'multi := false'
            WHEN lower(multi::VARCHAR) IN ('all', 'true', 'fraction') THEN 'multi := true'
            WHEN lower(multi::VARCHAR) = 'primary' THEN 'multi := true, primary_only := true'
            ELSE error('multi must be none, all, fraction or primary.')
        END,
        CASE
            WHEN lower(overlap::VARCHAR) IN ('vote', 'false') THEN 'vote := true'
            WHEN lower(overlap::VARCHAR) = 'union' THEN 'vote := false'
            WHEN lower(overlap::VARCHAR) IN ('all', 'true', 'fraction') THEN 'vote := false, all_genes := true'
            ELSE error('overlap must be vote, union, all or fraction.')
        END,
        coalesce(duplicates::BOOLEAN, TRUE),
        coalesce(singletons::BOOLEAN, TRUE),
        coalesce(chimeras::BOOLEAN, TRUE),
        coalesce(spliced::BOOLEAN::VARCHAR, 'NULL')
    ))
),

_rna_totals AS (
    SELECT
        a.library_key,
        a.gene_key,
        sum(
            a.placements
            / if(lower(multi::VARCHAR) = 'fraction', a.places, 1)
            / if(lower(overlap::VARCHAR) = 'fraction', a.genes, 1)
        ) AS count
    FROM _rna_assigned AS a
    WHERE a.status = 'assigned'
    GROUP BY a.library_key, a.gene_key
)

SELECT l.sample_id, g.gene_id, coalesce(sum(t.count), 0) AS count
FROM query_table(_rna_study(study) || '._rna.read_libraries') AS l
CROSS JOIN query_table(_rna_study(study) || '._rna.genes') AS g
LEFT JOIN _rna_totals AS t ON l.library_key = t.library_key AND g.gene_key = t.gene_key
WHERE (
    SELECT if(study IS NULL AND v.studies > 1, error(v.refusal), TRUE)
    FROM query_table(_rna_study(study) || '._rna.attached_studies') AS v
)
GROUP BY l.sample_id, g.gene_id
HAVING NOT EXISTS (
    SELECT 1 FROM query_table(_rna_study(study) || '._rna.needs_genome')
);

COMMENT ON MACRO TABLE count_genes IS -- noqa: PRS
'Counts under other rules: sample_id, gene_id, count.
strand: auto, none, forward or reverse. min_mapq: the lowest mapping quality.
multi, for multi-mapped reads: none, all, fraction or primary.
overlap, for reads on several genes: vote (featureCounts), union (htseq-count), all or fraction.
duplicates, singletons, chimeras: false leaves them out. spliced: true or false keeps only such reads.';
