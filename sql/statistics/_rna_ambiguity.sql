-- How much ambiguous reads blur each gene's EM count, over all samples together and without their labels.
-- `overdispersion` is the variance of the count over its mean: 1 for a gene whose reads are all its own, and without
-- bound for one of two identical genes. The count divided by it says as much as a plain count of that size would
-- (Baldoni et al. 2024). The variance is from the Fisher information, which sees identical genes as no bootstrap does.
-- `weighted_hits` and `estimates` name results of `_rna_weighted_hits` and `_rna_em`. One row per gene with a count.
-- Reads: _rna_call
CREATE OR REPLACE TEMP MACRO _rna_ambiguity(weighted_hits, estimates) AS TABLE
WITH _rna_pooled AS (
    SELECT estimate.target, sum(estimate.count::DECIMAL(18, 8))::DOUBLE + 1e-6 AS count
    FROM query_table(estimates) AS estimate
    GROUP BY estimate.target
),

_rna_odds AS MATERIALIZED (
    SELECT
        hit.sample_id,
        hit.class_id,
        hit.fragments,
        hit.gene,
        hit.gene_id,
        bool_or(hit.is_best) AS is_best,
        sum(hit.weight * pooled.count) AS odds
    FROM query_table(weighted_hits) AS hit
    INNER JOIN _rna_pooled AS pooled ON hit.target = pooled.target
    GROUP BY hit.sample_id, hit.class_id, hit.fragments, hit.gene, hit.gene_id
),

_rna_chances AS MATERIALIZED (
    SELECT own.* EXCLUDE (odds), own.odds / total.odds AS chance, total.genes, total.best_genes
    FROM _rna_odds AS own
    INNER JOIN (
        SELECT
            part.sample_id,
            part.class_id,
            sum(part.odds) AS odds,
            count(*) AS genes,
            countif(part.is_best) AS best_genes
        FROM _rna_odds AS part
        GROUP BY part.sample_id, part.class_id
    ) AS total ON own.sample_id = total.sample_id AND own.class_id = total.class_id
),

_rna_totals AS MATERIALIZED (
    SELECT
        own.gene,
        own.gene_id,
        sum((own.fragments * own.chance)::DECIMAL(18, 8))::DOUBLE AS count,
        sum(if(own.genes > 1, own.fragments, 0)) AS shared,
        sum(if(own.is_best AND own.best_genes = 1, own.fragments, 0)) AS telling,
        sum(own.fragments) AS fragments
    FROM _rna_chances AS own
    GROUP BY own.gene, own.gene_id
),

_rna_links AS MATERIALIZED (
    SELECT
        own.gene,
        other.gene AS other_gene,
        other.gene_id AS other_gene_id,
        sum(own.fragments) AS fragments,
        sum((own.fragments * own.chance * other.chance)::DECIMAL(18, 8))::DOUBLE AS information
    FROM _rna_chances AS own
    INNER JOIN _rna_chances AS other ON own.sample_id = other.sample_id AND own.class_id = other.class_id
    WHERE own.genes > 1 AND other.genes > 1 AND own.gene != other.gene
    GROUP BY own.gene, other.gene, other.gene_id
),

_rna_fit AS MATERIALIZED (
    SELECT
        _rna_call('log_variances', [
            totals.genes, totals.counts,
            coalesce(links.genes, []), coalesce(links.others, []), coalesce(links.shared, [])
        ], NULL) AS variances
    FROM (SELECT list(total.gene) AS genes, list(total.count) AS counts FROM _rna_totals AS total) AS totals
    CROSS JOIN (
        SELECT list(link.gene) AS genes, list(link.other_gene) AS others, list(link.information) AS shared
        FROM _rna_links AS link
    ) AS links
),

_rna_variances AS (
    SELECT generate_subscripts(fit.variances, 1) - 1 AS gene, unnest(fit.variances) AS log_variance
    FROM _rna_fit AS fit
),

_rna_rivals AS (
    SELECT link.gene, list({ 'gene_id': link.other_gene_id, 'fragments': link.fragments }) AS rivals
    FROM _rna_links AS link
    GROUP BY link.gene
)

SELECT
    total.gene_id,
    -- Where EM gives a rival nothing, the information sees no doubt, even if a base of length alone decided. So a gene
    -- is never credited with more than five times the fragments that fit it best.
    round(greatest(total.count * own.log_variance, total.count / (5 * total.telling + 0.01), 1), 6) AS overdispersion,
    total.shared AS shared_fragments,
    total.fragments - total.shared AS own_fragments,
    total.shared / total.fragments AS shared_fraction,
    rival.rivals
FROM _rna_totals AS total
INNER JOIN _rna_variances AS own ON total.gene = own.gene
LEFT JOIN _rna_rivals AS rival ON total.gene = rival.gene;
