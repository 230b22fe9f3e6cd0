-- The hits that a model of abundance shares out. A fragment whose best hits are all on no gene is left out, and other
-- hits on no gene are ignored. A hit's weight is the chance of the fragment, given that it came from there: a
-- hundredth for each mismatch, spread over the places where it could have started.
-- One row per sample, class and target, which is a gene or a transcript. Targets and genes are numbered from 0.
CREATE OR REPLACE TEMP MACRO _rna_weighted_hits(named_hits) AS TABLE
WITH _rna_gene_hits AS NOT MATERIALIZED (
    SELECT hit.* FROM query_table(named_hits) AS hit
    WHERE hit.gene_id IS NOT NULL
),

_rna_targets AS (
    SELECT
        target.*,
        dense_rank() OVER (ORDER BY target.gene_id) - 1 AS gene,
        row_number() OVER (ORDER BY target.gene_id, target.transcript_id) - 1 AS target
    FROM (SELECT DISTINCT hit.gene_id, hit.transcript_id FROM _rna_gene_hits AS hit) AS target
),

_rna_best_on_genes AS (
    SELECT hit.sample_id, hit.class_id FROM _rna_gene_hits AS hit
    WHERE hit.distance = 0
)

SELECT
    hit.sample_id,
    hit.class_id,
    hit.fragments,
    hit.gene_id,
    target.gene,
    target.target,
    hit.distance = 0 AS is_best,
    0.01 ** least(hit.distance, 100) / greatest(hit.effective_length, 1) AS weight
FROM _rna_gene_hits AS hit
INNER JOIN _rna_targets AS target
    ON hit.gene_id = target.gene_id AND hit.transcript_id IS NOT DISTINCT FROM target.transcript_id
SEMI JOIN _rna_best_on_genes AS best ON hit.sample_id = best.sample_id AND hit.class_id = best.class_id;
