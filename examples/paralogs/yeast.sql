-- Which genes does SSA1 share reads with?
SELECT other_gene_id, sum(fragments) AS fragments
FROM shared_reads WHERE gene_id = 'YAL005C' GROUP BY ALL ORDER BY fragments DESC;

-- What could the counts of SSA1 and SSA2 be, and what are they most likely?
SELECT gene_name, sum(a) AS a, sum(d) AS d, round(sum(centroid)) AS centroid, round(sum(em.count)) AS em
FROM trapezoids JOIN genes USING (gene_id) JOIN multiread_counts('em') AS em USING (sample_id, gene_id)
WHERE gene_name IN ('SSA1', 'SSA2') GROUP BY ALL ORDER BY ALL;

-- Which genes can the reads not tell apart?
SELECT group_id, list(gene_name ORDER BY gene_id) AS names FROM gene_groups() GROUP BY ALL ORDER BY ALL;

-- Could they have changed? Too few genes have reads here to fit the hyperbolas, so they are given.
SELECT gene_id, gene_name, round(log2fc, 2) AS log2fc, round(under, 2) AS under, round(same, 2) AS same, rank
FROM fuzzy_de('rap1_aid_uninduced', 'wild_type', hyperbola := {a: 4, b: 1, c: 0.5})
WHERE rank <= 3 OR gene_name IN ('SSA1', 'SSA2');

-- Which changes of genes with shared reads hold?
SELECT gene_id, gene_name, round(log2fc, 2) AS log2fc, plain_padj, padj, verdict, shares_with
FROM ambiguity_de('rap1_aid_uninduced', 'wild_type')
WHERE shared_fraction > 0.2 AND (verdict != 'unchanged' OR gene_name IN ('SSA1', 'SSA2'));

-- Does a group change as a whole?
WITH grouped AS (FROM group_counts())
SELECT gene_id, round(log2fc, 2) AS log2fc, padj
FROM de('rap1_aid_uninduced', 'wild_type', source := 'grouped') WHERE gene_id LIKE '%+%' AND padj < 0.05;
