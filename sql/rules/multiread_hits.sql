-- The genes that each multi-mapped read may have come from (after Consiglio et al. 2016).
-- `assigned` names a result of `_rna.assignments`: a placement hits the genes that win it there.
-- gene_key is NULL for the hit on no gene, which competes like any other, or A would not be a lower bound.
-- `distance` is how many mismatches worse than the read's best the hit is.
-- One row per read class and gene.
-- Reads: placement_facts, read_classes, scoring
CREATE OR REPLACE MACRO _rna.multiread_hits(assigned) AS TABLE
WITH scored AS (
    SELECT
        r.library_key,
        r.read_class_id,
        r.fragments,
        r.class_id,
        f.mapped_mates,
        f.places,
        s.mismatch_cost,
        CASE s.score
            WHEN 'first_score' THEN r.first_score_gap
            WHEN 'summed_score' THEN r.summed_score_gap
            ELSE r.edit_gap
        END AS gap
    FROM _rna.read_classes AS r
    INNER JOIN _rna.placement_facts AS f ON r.library_key = f.library_key AND r.class_id = f.class_id
    INNER JOIN _rna.scoring AS s ON r.library_key = s.library_key
),

-- A lone mate can outscore a pair where scores are penalties, so only placements with the most mates compete.
reads AS (
    SELECT
        library_key,
        read_class_id,
        fragments,
        max(mapped_mates) AS most_mates,
        coalesce(min(if(mapped_mates = 2, gap, NULL)), min(gap)) AS best_gap,
        max(places) > count(*) AS lacks_placements
    FROM scored
    GROUP BY library_key, read_class_id, fragments
),

hits AS (
    SELECT s.library_key, s.read_class_id, s.fragments, a.gene_key, (s.gap - r.best_gap) / s.mismatch_cost AS distance
    FROM scored AS s
    INNER JOIN reads AS r ON s.library_key = r.library_key AND s.read_class_id = r.read_class_id
    INNER JOIN query_table(assigned) AS a ON s.library_key = a.library_key AND s.class_id = a.class_id
    WHERE s.mapped_mates = r.most_mates
    UNION ALL
    -- A placement that NH promises but the file lacks could be anywhere, and could be the best.
    SELECT library_key, read_class_id, fragments, NULL AS gene_key, 0 AS distance
    FROM reads
    WHERE lacks_placements
)

SELECT
    library_key,
    read_class_id,
    fragments,
    gene_key,
    -- Half a mismatch is a tie: STAR's point for an annotated junction, or one mismatch of low quality.
    if(min(distance) <= 0.5, 0, min(distance)) AS distance
FROM hits
GROUP BY library_key, read_class_id, fragments, gene_key;
