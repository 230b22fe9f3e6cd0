-- How much of each gene's change the three confounders can explain, and the test of what is left. One row per gene.
-- The arguments name results of `de`, `_rna_retest`, `_rna_influence`, `_rna_sharing`, `degnorm` and `spurious_genes`.
-- Reads: _rna_call_row, _rna_stored, _rna_strays, adjust_pvalues
CREATE OR REPLACE TEMP MACRO _rna_evidence(plain, retest, influence, sharing, losses, loci, study) AS TABLE
WITH _rna_links AS (
    SELECT
        gene.* EXCLUDE (rivals, em_counts),
        -- Aligners favour a copy without introns, so all of a pseudogene's reads may well be strays.
        if(named.biotype ILIKE '%pseudogene%', 10, 1) AS attraction,
        unnest(gene.rivals) AS rival
    FROM query_table(sharing) AS gene
    LEFT JOIN _rna_stored('_rna.genes', 'gene_id, biotype', study) AS named ON gene.gene_id = named.gene_id
),

-- Strays come from a gene's expression, so a rival with under half of the pair's own fragments can send fewer.
_rna_senders AS (  -- noqa: ST03
    SELECT
        link.gene_id,
        link.own_fragments,
        link.shared_fragments * link.attraction AS shared_fragments,
        list({
            'gene_id': other.gene_id,
            'fragments': link.rival['fragments'] * link.attraction
            * least(2 * (other.own_fragments + 1) / (other.own_fragments + link.own_fragments + 2), 1)
        }) AS rivals
    FROM _rna_links AS link
    INNER JOIN query_table(sharing) AS other ON link.rival['gene_id'] = other.gene_id
    GROUP BY link.gene_id, link.own_fragments, link.shared_fragments, link.attraction
),

_rna_partners AS (
    SELECT
        link.gene_id,
        link.shared_fragments,
        first(link.rival['gene_id'] ORDER BY link.rival['fragments'] DESC, link.rival['gene_id'] ASC) AS partner_id
    FROM _rna_links AS link
    GROUP BY link.gene_id, link.shared_fragments
),

_rna_losses AS (
    SELECT
        loss.gene_id,
        loss.sample_id,
        1 - exp(loss.log_offset) AS lost,
        fitted.weight,
        fitted.weight * loss.log_offset / ln(2) AS log2fc
    FROM query_table(losses) AS loss
    INNER JOIN query_table(influence) AS fitted ON loss.sample_id = fitted.sample_id
    WHERE loss.log_offset < 0 AND fitted.weight != 0
),

_rna_degradation AS MATERIALIZED (
    SELECT
        loss.gene_id,
        sum(loss.log2fc::DECIMAL(18, 9))::DOUBLE AS log2fc,
        list({ 'sample_id': loss.sample_id, 'lost': loss.lost, 'pull': -loss.weight * loss.lost }) AS losses
    FROM _rna_losses AS loss
    GROUP BY loss.gene_id
),

_rna_remainders AS MATERIALIZED (  -- noqa: ST03
    SELECT
        test.gene_id,
        test.log2fc AS corrected_log2fc,
        test.gained_fragments IS NOT NULL AS uses_shared_reads,
        -- Reads that also fit a silent copy, or a place outside the genes, are gained from no rival.
        if(partner.shared_fragments >= test.gained_fragments / 2, partner.partner_id, NULL) AS gains_from,
        stray.rival_id AS strays_from,
        sign(test.log2fc) * stray.stray_log2fc AS stray_log2fc,
        locus.assistant_id AS copy_of,
        CASE
            -- A gene that both tests filter out stays out, and a silent copy has no change of its own to test.
            WHEN coalesce(test.padj, earlier.padj) IS NULL OR locus.spurious THEN NULL
            -- The correction for degradation is itself uncertain, by about 15% of its size.
            WHEN stray.stray_log2fc > 0 OR degraded.log2fc != 0 THEN _rna_call_row(
                'remainder_pvalues',
                [test.pvalue, test.log2fc, coalesce(stray.stray_log2fc, 0), 0.15 * coalesce(degraded.log2fc, 0)]
            )[1]
            ELSE test.pvalue
        END AS pvalue
    FROM query_table(retest) AS test
    INNER JOIN query_table(plain) AS earlier ON test.gene_id = earlier.gene_id
    LEFT JOIN _rna_strays('_rna_senders', retest, retest, 0.35) AS stray ON test.gene_id = stray.gene_id
    LEFT JOIN _rna_partners AS partner ON test.gene_id = partner.gene_id
    LEFT JOIN _rna_degradation AS degraded ON test.gene_id = degraded.gene_id
    LEFT JOIN query_table(loci) AS locus ON test.gene_id = locus.gene_id AND locus.spurious
)

SELECT
    test.* EXCLUDE (pvalue, adjusted),
    test.pvalue AS corrected_pvalue,
    test.adjusted AS corrected_padj,
    degraded.log2fc AS degradation_log2fc,
    degraded.losses
FROM adjust_pvalues('_rna_remainders') AS test
LEFT JOIN _rna_degradation AS degraded ON test.gene_id = degraded.gene_id;
