-- Makes the genes of a count matrix the study's counted genes. Those that the annotation has keep its details.
-- Reads: stored_genes, and the table `_rna_matrix_genes`
INSERT INTO _rna.genes (gene_key, gene_id)
SELECT (SELECT count(*) FROM _rna.genes) + row_number() OVER (ORDER BY m.place) - 1 AS gene_key, m.gene_id
FROM _rna_matrix_genes AS m
ANTI JOIN _rna.genes AS g ON m.gene_id = g.gene_id
ORDER BY m.place;

UPDATE _rna.genes SET is_counted = FALSE;

UPDATE _rna.genes AS g
SET is_counted = TRUE, gene_name = coalesce(g.gene_name, m.gene_name), length = coalesce(m.length, g.length)
FROM _rna_matrix_genes AS m
WHERE g.gene_id = m.gene_id;
