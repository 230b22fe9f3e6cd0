-- Counts scaled by depth and by length, for looking at: statistical tests need the raw counts.
-- The depth is the sample's assigned fragments, and the length that of the gene's exons together, or the imported one.
-- One row per sample and gene. A sample without any count has NULL.
-- Reads: counts, effective_lengths, stored_genes
CREATE OR REPLACE VIEW expression AS
WITH rates AS NOT MATERIALIZED (
    SELECT c.sample_id, c.gene_id, c.count, c.count / coalesce(e.length, nullif(g.length, 0)) AS per_base
    FROM counts AS c
    INNER JOIN _rna.genes AS g ON c.gene_id = g.gene_id
    LEFT JOIN _rna.effective_lengths AS e ON c.sample_id = e.sample_id AND g.gene_key = e.gene_key
),

totals AS (
    SELECT
        sample_id,
        nullif(sum(count), 0) AS fragments,
        -- Shares of a million mean little if much of the library is left out.
        if(sum(count) FILTER (per_base IS NULL) > 0.05 * sum(count), NULL, nullif(sum(per_base), 0)) AS per_base
    FROM rates
    WHERE count > 0  -- so that a query of one gene need not make the zeros of all others
    GROUP BY sample_id
)

SELECT
    r.sample_id,
    r.gene_id,
    r.count,
    1e6 * r.count / t.fragments AS cpm,
    1e9 * r.per_base / t.fragments AS fpkm,
    1e6 * r.per_base / t.per_base AS tpm
FROM rates AS r
LEFT JOIN totals AS t ON r.sample_id = t.sample_id;

COMMENT ON VIEW expression IS 'One row per sample and gene: counts scaled by depth and length.';
COMMENT ON COLUMN expression.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN expression.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN expression.count IS 'As in counts.';
COMMENT ON COLUMN expression.cpm IS 'Counts per million assigned fragments.';
COMMENT ON COLUMN expression.fpkm IS 'CPM per thousand bases. NULL without lengths.';
COMMENT ON COLUMN expression.tpm IS
'Counts per base, scaled to add up to a million. NULL if genes without a length have over 5% of the counts.';
