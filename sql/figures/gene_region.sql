-- Where a gene may lie on the fuzzy MA plot. Its support takes each side's lowest and highest possible count, and its
-- core the fully possible ones. One row per corner of each, and one for the centroid.
WITH corners (shape, corner, of_target, of_reference) AS (
    VALUES
    ('support', 1, 1, 1), ('support', 2, 4, 1), ('support', 3, 4, 4), ('support', 4, 1, 4),
    ('core', 1, 2, 2), ('core', 2, 3, 2), ('core', 3, 3, 3), ('core', 4, 2, 3),
    ('centroid', 1, 5, 5)
),

placed AS (
    SELECT
        gene_id,
        shape,
        corner,
        log2(greatest(list_append(target_trapezoid, target_centroid)[of_target], 0) + 1) AS target,
        log2(greatest(list_append(reference_trapezoid, reference_centroid)[of_reference], 0) + 1) AS reference
    FROM fuzzy_results
    CROSS JOIN corners
    WHERE comparison = $comparison AND gene_id IN (SELECT unnest($genes))
)

SELECT gene_id, shape, corner, (target + reference) / 2 AS mean_log2, target - reference AS log2fc
FROM placed
ORDER BY gene_id, shape, corner;
