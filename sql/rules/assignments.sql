-- The rules of counting: which genes each placement is for, and whether it counts. They are featureCounts'
-- (Liao, Smyth and Shi 2014), with its flags named beside the parameters; docs/count.md lists the differences.
-- One row per placement class and gene that wins it, whatever the status; gene_key is NULL if none does.
-- `weight` is what one placement adds to that gene's count.
-- Reads: stored_libraries, touches, oriented_touches, placement_facts
CREATE OR REPLACE MACRO _rna.assignments(
    strand := NULL, -- -s; NULL is each library's own
    min_mapq := 0, -- -Q
    multi := FALSE, -- -M
    primary_only := FALSE, -- --primary
    all_genes := FALSE, -- -O
    fraction := FALSE, -- --fraction
    vote := TRUE, -- off for -O and --largestOverlap, and for htseq-count's union rule
    duplicates := TRUE, -- off for --ignoreDup
    singletons := TRUE, -- off for -B
    chimeras := TRUE, -- off for -C
    check_length := FALSE, -- -P
    spliced := NULL, -- TRUE for --splitOnly, FALSE for --nonSplitOnly
    mates_apart := FALSE, -- each record is a placement: no --countReadPairs
    internals := '_rna'
) AS TABLE
WITH _rna_banned_sense AS (
    SELECT
        l.library_key,
        CASE coalesce(strand, l.strand) WHEN 'forward' THEN -1 WHEN 'reverse' THEN 1 ELSE 2 END AS sense
    FROM query_table(internals || '.libraries') AS l
),

_rna_allowed_touches AS NOT MATERIALIZED (
    SELECT
        t.library_key,
        t.class_id,
        t.gene_key,
        t.long_enough,
        t.longer_overlaps,
        (t.sense1 != b.sense) IS TRUE AS by_mate1,
        (t.sense2 != b.sense) IS TRUE AS by_mate2
    FROM query_table(internals || '.oriented_touches') AS t
    INNER JOIN _rna_banned_sense AS b ON t.library_key = b.library_key
),

-- Only these can have several rows in a class. Merging the rows of all genes would double the time.
_rna_genes_on_several_strands AS (
    SELECT t.gene_key
    FROM query_table(internals || '.touches') AS t
    GROUP BY t.gene_key
    HAVING min(t.exon_strand) != max(t.exon_strand)
),

_rna_gene_touches AS (
    SELECT t.*
    FROM _rna_allowed_touches AS t
    ANTI JOIN _rna_genes_on_several_strands AS g ON t.gene_key = g.gene_key
    UNION ALL
    SELECT
        t.library_key,
        t.class_id,
        t.gene_key,
        t.long_enough,
        t.longer_overlaps,
        bool_or(t.by_mate1) AS by_mate1,
        bool_or(t.by_mate2) AS by_mate2
    FROM _rna_allowed_touches AS t
    SEMI JOIN _rna_genes_on_several_strands AS g ON t.gene_key = g.gene_key
    GROUP BY t.library_key, t.class_id, t.gene_key, t.long_enough, t.longer_overlaps
),

-- A mate gives a gene one vote, however many of its exons it touches on an allowed strand.
-- The lowest standing wins: the longest overlap where overlaps are ranked, the most votes where mates vote.
_rna_candidates AS (
    SELECT
        t.library_key,
        t.class_id,
        t.gene_key,
        CASE
            WHEN t.long_enough THEN t.longer_overlaps - if(vote, t.by_mate1::INTEGER + t.by_mate2::INTEGER, 0)
        END AS standing
    FROM _rna_gene_touches AS t
    WHERE t.by_mate1 OR t.by_mate2
),

_rna_ties AS (
    SELECT c.library_key, c.class_id, c.standing, count(*) AS genes
    FROM _rna_candidates AS c
    GROUP BY c.library_key, c.class_id, c.standing
),

_rna_contests AS (
    SELECT t.library_key, t.class_id, min(t.standing) AS standing, arg_min(t.genes, t.standing) AS genes
    FROM _rna_ties AS t
    GROUP BY t.library_key, t.class_id
),

-- The first test that applies decides.
_rna_judged AS (
    SELECT
        f.library_key,
        f.class_id,
        f.placements,
        f.records,
        f.places,
        k.standing,
        coalesce(k.genes, 0) AS genes,
        CASE
            -- These two are pieces of a fragment that another record stands for.
            WHEN f.supplementary THEN 'supplementary'
            WHEN f.is_unmapped_mate AND NOT mates_apart THEN 'unmapped_mate'
            WHEN f.mapped_mates = 0 THEN 'unmapped'
            WHEN NOT singletons AND NOT if(mates_apart, f.paired, f.both_ends_mapped) THEN 'singleton'
            -- featureCounts tests the quality first when it counts records, and after the flags when it counts pairs.
            WHEN f.mapq < min_mapq AND mates_apart THEN 'mapping_quality'
            WHEN NOT chimeras AND f.chimeric THEN 'chimera'
            WHEN check_length AND f.both_ends_mapped AND NOT f.chimeric AND NOT f.length_in_range THEN 'fragment_length'
            WHEN NOT duplicates AND f.duplicate THEN 'duplicate'
            WHEN NOT multi AND f.places > 1 THEN 'multi_mapping'
            WHEN primary_only AND f.secondary THEN 'secondary'
            WHEN f.mapq < min_mapq THEN 'mapping_quality'
            WHEN f.has_intron != spliced THEN if(f.has_intron, 'split', 'non_split')
            WHEN k.class_id IS NULL THEN 'no_features'
            WHEN k.genes IS NULL THEN 'overlapping_length'
            WHEN k.genes > 1 AND NOT all_genes THEN 'ambiguity'
            ELSE 'assigned'
        END AS status
    FROM query_table(internals || '.placement_facts') AS f
    LEFT JOIN _rna_contests AS k ON f.library_key = k.library_key AND f.class_id = k.class_id
)

SELECT
    j.* EXCLUDE (standing),
    w.gene_key,
    CASE
        WHEN j.status != 'assigned' THEN 0
        WHEN fraction THEN 1 / (j.genes * if(primary_only, 1, j.places))
        ELSE 1
    END AS weight
FROM _rna_judged AS j
LEFT JOIN _rna_candidates AS w
    ON j.library_key = w.library_key AND j.class_id = w.class_id AND j.standing = w.standing;
