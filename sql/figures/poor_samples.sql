-- Samples whose quality figures stand out. One row per sample and problem, the most degraded samples first.
-- What is normal depends on the organism and the kit, so most rules compare a sample with the study's median.
-- They are rules of thumb, which say where to look; none excludes a sample.
WITH totals AS (
    SELECT sample_id, sum(count)::DOUBLE AS counted FROM counts
    GROUP BY sample_id
),

losses AS (
    SELECT sample_id, count(*) FILTER (di > 0.2) AS degraded_genes, degraded_genes / count(di) AS degraded_share
    FROM $degradation
    GROUP BY sample_id
),

figures AS (
    SELECT * FROM qc
    LEFT JOIN totals USING (sample_id)
    LEFT JOIN losses USING (sample_id)
),

usual AS (
    SELECT median(COLUMNS(* EXCLUDE (sample_id, strand))), mode(strand ORDER BY strand) AS strand FROM figures
),

judged AS (
    SELECT
        own.sample_id,
        own.degraded_share,
        unnest([
            CASE
                WHEN own.counted = 0 THEN 'has no counts at all'
                WHEN own.counted < usual.counted / 4
                    THEN format('has few counts: {:,.0f}, against a median of {:,.0f}', own.counted, usual.counted)
                WHEN own.genes_detected < 0.7 * usual.genes_detected
                    THEN format(
                        'shows few genes: {:,}, against a median of {:,.0f}', own.genes_detected, usual.genes_detected
                    )
            END,
            CASE
                WHEN own.assigned_share < greatest(0.2, 0.7 * usual.assigned_share)
                    THEN format(
                        'has only {:.0f}% of its fragments counted for a gene (median {:.0f}%)',
                        100 * own.assigned_share, 100 * usual.assigned_share
                    )
            END,
            CASE
                WHEN own.rrna_share > least(0.3, usual.rrna_share + 0.1)
                    THEN format(
                        'is {:.0f}% ribosomal RNA (median {:.0f}%)', 100 * own.rrna_share, 100 * usual.rrna_share
                    )
            END,
            CASE
                WHEN own.mitochondrial_share > usual.mitochondrial_share + 0.15
                    THEN format(
                        'is {:.0f}% mitochondrial (median {:.0f}%)',
                        100 * own.mitochondrial_share, 100 * usual.mitochondrial_share
                    )
            END,
            CASE
                WHEN own.intergenic_share > usual.intergenic_share + 0.1
                    THEN format(
                        'may contain DNA: {:.0f}% of its fragments lie between genes (median {:.0f}%)',
                        100 * own.intergenic_share, 100 * usual.intergenic_share
                    )
            END,
            CASE
                WHEN own.degraded_share > 0.1 AND own.degraded_genes >= 10
                    THEN format(
                        'is degraded: {:.0f}% of its genes have lost over a fifth of their reads',
                        100 * own.degraded_share
                    )
                WHEN own.three_prime_bias > 1.5 * greatest(usual.three_prime_bias, 1)
                    THEN format(
                        'may be degraded: 3'' ends are covered {:.1f} times as deeply as 5'' ends (median {:.1f})',
                        own.three_prime_bias, usual.three_prime_bias
                    )
            END,
            CASE
                WHEN own.strand != usual.strand
                    THEN format('has the strandedness ''{}'', where others have ''{}''', own.strand, usual.strand)
            END
        ]) AS problem
    FROM figures AS own
    CROSS JOIN usual
)

SELECT sample_id, problem FROM judged
WHERE problem IS NOT NULL
ORDER BY degraded_share DESC NULLS LAST, sample_id ASC, problem ASC;
