-- The test of `audit` on corrected counts: the columns of `de`, and `gained_fragments`. One row per gene.
-- Losses to degradation are offsets. A gene keeps its plain count, unless its shared reads add half as much information
-- again. It then gets its EM count, divided by its overdispersion so that what EM had to guess carries no weight.
-- That choice is blind to the groups, and `gained_fragments` is what it adds, or NULL.
-- `sharing` and `losses` name results of `_rna_sharing` and `degnorm`.
-- Reads: _rna_fitted, _rna_input, _rna_offsets, de
CREATE OR REPLACE TEMP MACRO _rna_retest(
    target, reference, variable, design, method, within, contrast, sharing, losses, sheet, study
) AS TABLE
WITH _rna_em_counts AS (
    SELECT gene.gene_id, gene.overdispersion, unnest(gene.em_counts) AS part
    FROM query_table(sharing) AS gene
),

_rna_both_counts AS MATERIALIZED (
    SELECT
        fitted.sample_id,
        cell.gene_id::VARCHAR AS gene_id,
        cell.count::DOUBLE AS plain,
        coalesce(em.part['count'] / em.overdispersion, 0) AS weighed
    FROM _rna_input('source', NULL, 'counts', study) AS cell
    INNER JOIN _rna_fitted(sheet, study) AS fitted ON cell.sample_id::VARCHAR = fitted.sample_id
    LEFT JOIN _rna_em_counts AS em ON fitted.sample_id = em.part['sample_id'] AND cell.gene_id::VARCHAR = em.gene_id
),

_rna_enriched AS MATERIALIZED (
    SELECT cell.gene_id, sum(cell.weighed::DECIMAL(18, 3)) - sum(cell.plain) AS gained_fragments
    FROM _rna_both_counts AS cell
    GROUP BY cell.gene_id
    HAVING sum(cell.weighed::DECIMAL(18, 3)) > 1.5 * sum(cell.plain)
),

_rna_corrected AS MATERIALIZED (  -- noqa: ST03
    SELECT
        cell.sample_id,
        cell.gene_id,
        if(enriched.gene_id IS NULL, cell.plain, cell.weighed) AS count,
        coalesce(imported.log_offset, 0) + coalesce(loss.log_offset, 0) AS log_offset
    FROM _rna_both_counts AS cell
    LEFT JOIN _rna_enriched AS enriched ON cell.gene_id = enriched.gene_id
    LEFT JOIN _rna_offsets(NULL, NULL, study) AS imported
        ON cell.sample_id = imported.sample_id AND cell.gene_id = imported.gene_id
    LEFT JOIN query_table(losses) AS loss ON cell.sample_id = loss.sample_id AND cell.gene_id = loss.gene_id
)

SELECT test.*, enriched.gained_fragments
FROM de(
    target, reference, variable, design, method, within := within, contrast := contrast,
    source := '_rna_corrected', offsets := '_rna_corrected', sheet := sheet, study := study
) AS test
LEFT JOIN _rna_enriched AS enriched ON test.gene_id = enriched.gene_id;
