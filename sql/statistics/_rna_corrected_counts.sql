-- The counts and offsets that `audit` tests again. One row per fitted sample and gene.
-- A gene keeps its plain count unless its shared reads add half as much information again. It then gets its EM count,
-- divided by its overdispersion so that what EM had to guess carries no weight. The choice is blind to the groups.
-- `sharing` names a result of `_rna_sharing`, and `losses` one of `degnorm`; either may have no rows.
-- Reads: _rna_fitted, _rna_input, _rna_offsets
CREATE OR REPLACE TEMP MACRO _rna_corrected_counts(sharing, losses, sheet, study) AS TABLE
WITH _rna_plain_counts AS NOT MATERIALIZED (
    SELECT cell.sample_id::VARCHAR AS sample_id, cell.gene_id::VARCHAR AS gene_id, cell.count::DOUBLE AS count
    FROM _rna_input('source', NULL, 'counts', study) AS cell
    SEMI JOIN _rna_fitted(sheet, study) AS fitted ON cell.sample_id::VARCHAR = fitted.sample_id
),

_rna_weighed_counts AS MATERIALIZED (
    SELECT em.gene_id, em.part['sample_id'] AS sample_id, em.part['count'] / em.overdispersion AS count
    FROM (SELECT gene.gene_id, gene.overdispersion, unnest(gene.em_counts) AS part FROM query_table(sharing) AS gene)
        AS em
),

_rna_enriched AS (
    SELECT plain.gene_id
    FROM _rna_plain_counts AS plain
    LEFT JOIN _rna_weighed_counts AS em ON plain.sample_id = em.sample_id AND plain.gene_id = em.gene_id
    GROUP BY plain.gene_id
    HAVING round(sum(em.count), 3) > 1.5 * sum(plain.count)
)

SELECT
    plain.sample_id,
    plain.gene_id,
    if(enriched.gene_id IS NULL, plain.count, coalesce(em.count, 0)) AS count,
    coalesce(length.log_offset, 0) + coalesce(loss.log_offset, 0) AS log_offset,
    enriched.gene_id IS NOT NULL AS has_shared_reads
FROM _rna_plain_counts AS plain
LEFT JOIN _rna_enriched AS enriched ON plain.gene_id = enriched.gene_id
LEFT JOIN _rna_weighed_counts AS em ON plain.sample_id = em.sample_id AND plain.gene_id = em.gene_id
LEFT JOIN _rna_offsets(NULL, NULL, study) AS length
    ON plain.sample_id = length.sample_id AND plain.gene_id = length.gene_id
LEFT JOIN query_table(losses) AS loss ON plain.sample_id = loss.sample_id AND plain.gene_id = loss.gene_id;
