-- The cells of a Venn or UpSet diagram of several results. `results` names a relation with gene_id, padj and the
-- column `per`, which says what set a row is of; a gene is called at padj < fdr.
-- One row for each combination of sets that alone calls some genes, so that a gene is in one row; `share` is of all
-- called genes. Each `comparison` or `method` that is not `per` has rows of its own. With `exon_id`, exons are counted.
CREATE OR REPLACE MACRO de_overlaps(results, per := 'method', fdr := 0.05) AS TABLE
WITH _rna_calls AS (
    SELECT
        COLUMNS(  -- noqa: PRS
            lambda name: lower(name) IN ('comparison', 'method', 'gene_id', 'exon_id') AND lower(name) != lower(per)
        ),
        _rna_test[per]::VARCHAR AS member
    FROM (
        SELECT COLUMNS(_rna_having(*, ['gene_id', 'padj', per], 'results', results))  -- noqa: PRS
        FROM query_table(results)
    ) AS _rna_test
    WHERE if(fdr > 0 AND fdr <= 1, _rna_test.padj::DOUBLE < fdr, error('fdr := takes a number above 0 and up to 1.'))
),

_rna_genes AS (
    SELECT * EXCLUDE (member), list_sort(list(DISTINCT member)) AS sets
    FROM _rna_calls
    GROUP BY ALL
),

_rna_cells AS (
    SELECT COLUMNS(lambda name: lower(name) NOT IN ('gene_id', 'exon_id')), TRUE AS paired, count(*) AS genes
    FROM _rna_genes
    GROUP BY ALL
),

_rna_totals AS (
    SELECT * EXCLUDE (sets, genes), sum(genes) AS called
    FROM _rna_cells
    GROUP BY ALL
)

SELECT * EXCLUDE (paired, called), genes / called AS share
FROM _rna_cells
NATURAL JOIN _rna_totals
ORDER BY ALL;

COMMENT ON MACRO TABLE de_overlaps IS  -- noqa: PRS
'One row for each combination of result sets: how many genes they, and no other set, call.';
