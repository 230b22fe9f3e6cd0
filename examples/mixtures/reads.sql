-- What needs reads: the signal in each region of a gene, and splicing.
CREATE OR REPLACE TABLE by_region AS
UNPIVOT (SELECT sample_id, gene_id, exon, body, intron, intergenic FROM region_counts)
ON exon, body, intron, intergenic INTO NAME region VALUE count;

CREATE OR REPLACE MACRO fit_region(wanted) AS TABLE
WITH chosen AS (FROM by_region WHERE region = wanted)

SELECT wanted AS region, * FROM fit_mixture(per := 'kit', source := 'chosen', sheet := 'good');

CREATE OR REPLACE TABLE regions AS
WITH fitted AS MATERIALIZED (
    FROM fit_region('exon') UNION ALL FROM fit_region('body')
    UNION ALL FROM fit_region('intron') UNION ALL FROM fit_region('intergenic')
)

SELECT
    kit, own.region, count(*) AS genes, median(abs(own.m)) AS signal, median(log2(own.stdev * own.stdev)) AS noise,
    corr(own.m, exon.m) AS correlation_with_exon
FROM fitted AS own LEFT JOIN (FROM fitted WHERE region = 'exon') AS exon USING (kit, gene_id)
GROUP BY ALL ORDER BY ALL;

CREATE OR REPLACE TABLE splicing_scores AS
SELECT comparison, method, sensitivity, recovery, inconsistency
FROM score_methods(
    getvariable('comparisons'), ['voom', 'edger', 'dexseq'], 'diff_splice', variable := 'mixture', sheet := 'tested'
);
