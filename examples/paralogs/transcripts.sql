-- What does the file hold?
SELECT aligner, reference, reported_hits FROM libraries;

-- Most reads fit several transcripts, but far fewer fit several genes.
SELECT status, fragments, placements FROM assignment_summary ORDER BY fragments DESC;

-- A nuclear copy of a mitochondrial gene fits its parent's reads, but hardly ever best.
SELECT gene_name, a, b, c, d, round(em.count) AS em
FROM trapezoids JOIN genes USING (gene_id) JOIN multiread_counts('em') AS em USING (sample_id, gene_id)
WHERE gene_name IN ('MT-CO1', 'MTCO1P12') ORDER BY ALL;

-- The same, if a hit that is over two mismatches worse than the best is no hit.
WITH closer AS (FROM rescored_hits(max_distance := 2))
SELECT gene_name, a, b, c, d FROM fuzzy_counts(hits := 'closer') JOIN genes USING (gene_id)
WHERE gene_name IN ('MT-CO1', 'MTCO1P12') ORDER BY ALL;
