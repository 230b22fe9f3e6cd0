-- The genes that each multi-mapped read may have come from (after Consiglio et al. 2016).
-- `assigned` names a result of `_rna.assignments`: a placement hits the genes that win it there.
-- gene_key is NULL for the hit on no gene, which competes like any other, or A would not be a lower bound.
-- `distance` is how many mismatches worse than the read's best the hit is. Within `tolerance` it is 0: half a mismatch
-- is STAR's point for an annotated junction, or one mismatch of low quality.
-- One row per read class and gene; on a transcriptome, per read class and transcript, which is the contig.
-- Reads: contigs, placement_facts, read_classes, scoring
CREATE OR REPLACE MACRO _rna.multiread_hits(
    assigned, score := NULL, mismatch_cost := NULL, tolerance := 0.5, genes_only := FALSE, internals := '_rna'
) AS TABLE
WITH _rna_placed AS (
    SELECT
        a.library_key,
        a.class_id,
        a.gene_key,
        f.places,
        if(s.on_transcripts AND a.gene_key IS NOT NULL, f.contig, NULL) AS contig,
        -- A lone mate can outscore a pair where scores are penalties, so only placements with the most mates compete.
        -- The wrong strand of a known transcript is no rival at all: it is the same locus, seen from another gene.
        f.mapped_mates
        - if(a.gene_key IS NULL AND (genes_only OR (s.on_transcripts AND c.chrom IS NOT NULL)), 2, 0) AS standing
    FROM query_table(assigned) AS a
    INNER JOIN query_table(internals || '.placement_facts') AS f
        ON a.library_key = f.library_key AND a.class_id = f.class_id
    INNER JOIN query_table(internals || '.scoring') AS s ON a.library_key = s.library_key
    INNER JOIN query_table(internals || '.contigs') AS c ON f.library_key = c.library_key AND f.contig = c.contig
    WHERE a.status = 'multi_mapping'
),

_rna_scored AS NOT MATERIALIZED (
    SELECT
        r.library_key,
        r.read_class_id,
        r.fragments,
        r.class_id,
        CASE coalesce(score, s.score)
            WHEN 'first_score' THEN r.first_score_gap
            WHEN 'summed_score' THEN r.summed_score_gap
            ELSE r.edit_gap / 2
        END / coalesce(mismatch_cost, if(score = 'edits', 1, s.mismatch_cost)) AS mismatches
    FROM query_table(internals || '.read_classes') AS r
    INNER JOIN query_table(internals || '.scoring') AS s ON r.library_key = s.library_key
),

_rna_reads AS (
    SELECT
        s.library_key,
        s.read_class_id,
        s.fragments,
        max(p.standing) AS standing,
        arg_min(s.mismatches, s.mismatches - 1e10 * p.standing) AS fewest_mismatches,
        max(p.places) > count(*) AS lacks_placements
    FROM _rna_scored AS s
    INNER JOIN (SELECT DISTINCT k.library_key, k.class_id, k.places, k.standing FROM _rna_placed AS k) AS p
        ON s.library_key = p.library_key AND s.class_id = p.class_id
    GROUP BY s.library_key, s.read_class_id, s.fragments
),

_rna_hits AS (
    SELECT
        s.library_key,
        s.read_class_id,
        s.fragments,
        p.gene_key,
        p.contig,
        s.mismatches - r.fewest_mismatches AS distance,
        FALSE AS is_missing
    FROM _rna_scored AS s
    INNER JOIN _rna_placed AS p ON s.library_key = p.library_key AND s.class_id = p.class_id
    INNER JOIN _rna_reads AS r
        ON s.library_key = r.library_key AND s.read_class_id = r.read_class_id AND p.standing = r.standing
    UNION ALL BY NAME
    -- A placement that NH promises but the file lacks could be anywhere, and could be the best.
    SELECT r.library_key, r.read_class_id, r.fragments, 0 AS distance, TRUE AS is_missing
    FROM _rna_reads AS r
    WHERE r.lacks_placements AND NOT genes_only
)

SELECT
    h.library_key,
    h.read_class_id,
    h.fragments,
    h.gene_key,
    h.contig,
    if(min(h.distance) <= tolerance + 1e-9, 0, round(min(h.distance), 6)) AS distance,
    bool_or(h.is_missing) AS is_missing
FROM _rna_hits AS h
GROUP BY h.library_key, h.read_class_id, h.fragments, h.gene_key, h.contig;
