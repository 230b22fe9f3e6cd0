-- One library's count of each gene that has any.
-- Reads: the table `assigned`
SELECT gene_key, sum(weight * placements) AS count
FROM assigned
WHERE weight > 0
GROUP BY gene_key;
