-- A tour of a study in the stock DuckDB shell, without Python:
--     duckdb -readonly demo/study.duckdb < examples/shell/tour.sql

-- Which samples look unlike the others?
SELECT
    sample_id,
    condition,
    fragments,
    round(100 * assigned_share, 1) AS assigned_percent,
    round(three_prime_bias, 2) AS three_prime_bias,
    round(median_tin, 1) AS median_tin
FROM qc
JOIN samples USING (sample_id)
ORDER BY median_tin;

-- How many of the called changes hold?
SELECT verdict, count(*) AS genes FROM findings GROUP BY verdict ORDER BY genes DESC;

-- The strongest of them.
CREATE TEMP TABLE strongest AS
SELECT gene_id, gene_name, round(log2fc, 2) AS log2fc, padj
FROM findings
WHERE verdict = 'holds'
ORDER BY padj
LIMIT 5;

FROM strongest;

-- Their counts per million, with a column for each sample.
PIVOT (SELECT gene_name, sample_id, cpm FROM expression JOIN strongest USING (gene_id))
ON sample_id
USING round(first(cpm))
ORDER BY gene_name;

-- Why the first has the count that it has.
SET VARIABLE gene = (SELECT arg_min(gene_id, padj) FROM strongest);

SELECT counted, reason, count(*) AS fragments
FROM fragments_of(getvariable('gene'))
GROUP BY ALL
ORDER BY fragments DESC;

-- The genes that lose most by leaving out multi-mapped reads. No BAM file is read again.
SELECT gene_id, sum(once.count) AS counted, round(sum(shared.count)) AS with_multi_mapped
FROM counts AS once
JOIN count_genes(multi := 'fraction') AS shared USING (sample_id, gene_id)
GROUP BY gene_id
ORDER BY with_multi_mapped - counted DESC
LIMIT 5;
