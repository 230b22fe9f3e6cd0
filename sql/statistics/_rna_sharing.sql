-- What each gene's count owes to reads that fit other genes too: the columns of `_rna_ambiguity`, and `em_counts`, a
-- list of sample_id and count. `named_hits` names a result of `_rna_hits`. One row per gene with a count.
-- Reads: _rna_ambiguity, _rna_em, _rna_weighted_hits
CREATE OR REPLACE TEMP MACRO _rna_sharing(named_hits) AS TABLE
WITH _rna_weighted AS MATERIALIZED (SELECT * FROM _rna_weighted_hits(named_hits)),  -- noqa: ST03

_rna_em_targets AS MATERIALIZED (SELECT * FROM _rna_em('_rna_weighted')),

_rna_em_genes AS (
    SELECT part.sample_id, part.gene_id, sum(part.count::DECIMAL(18, 8))::DOUBLE AS count
    FROM _rna_em_targets AS part
    GROUP BY part.sample_id, part.gene_id
)

SELECT blur.*, em.em_counts
FROM _rna_ambiguity('_rna_weighted', '_rna_em_targets') AS blur
INNER JOIN (
    SELECT cell.gene_id, list({ 'sample_id': cell.sample_id, 'count': cell.count }) AS em_counts
    FROM _rna_em_genes AS cell
    GROUP BY cell.gene_id
) AS em ON blur.gene_id = em.gene_id;
