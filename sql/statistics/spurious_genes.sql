-- Which loci only look expressed, because they attract the reads of a copy (after Zhang et al. 2013).
-- One row per gene that holds a fragment, and per linked cluster of reads outside the genes, with the samples pooled.
-- `score` is the classifier's probability that none of its fragments are its own; NULL if it has no edge.
-- `fragments` counts each with any placement there, and `reassigned` what is left, or gained, without the spurious.
-- No biotype is used, so an expressed pseudogene survives. Identical copies cannot be told apart.
-- Reads: _rna_spurious, _rna_stored
CREATE OR REPLACE TEMP MACRO spurious_genes(
    model := NULL, threshold := NULL,
    min_depth := NULL, min_mismatches := NULL, max_pvalue := NULL,
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        {
            'name': 'spurious_genes',
            'model': model::VARCHAR,
            'threshold': threshold,
            'min_depth': min_depth,
            'min_mismatches': min_mismatches,
            'max_pvalue': max_pvalue
        },
        fasta, unannotated, sheet, study
    ) AS answer
),

_rna_loci AS (
    SELECT
        unnest(answer.texts['gene_id']) AS gene_id,
        unnest(answer.numbers['score']) AS score,
        unnest(answer.numbers['spurious'])::BOOLEAN AS spurious,
        unnest(answer.texts['assistant_id']) AS assistant_id,
        unnest(answer.numbers['annotated'])::BOOLEAN AS annotated,
        unnest(answer.texts['chrom']) AS chrom,
        unnest(answer.numbers['start'])::INTEGER AS start,
        unnest(answer.numbers['stop'])::INTEGER AS stop,
        unnest(answer.numbers['component'])::INTEGER AS component,
        unnest(answer.numbers['fragments'])::BIGINT AS fragments,
        unnest(answer.numbers['reassigned']) AS reassigned,
        unnest(answer.numbers['consistent_mismatches'])::INTEGER AS consistent_mismatches,
        unnest(answer.numbers['divergent'])::BOOLEAN AS divergent,
        answer.texts['evidence'][1] AS evidence,
        answer.texts['lack'][1] AS lack,
        {
            'single_exon_assistant': unnest(answer.numbers['single_exon_assistant']),
            'single_exon_target': unnest(answer.numbers['single_exon_target']),
            'nr_assistant': unnest(answer.numbers['nr_assistant']),
            'nr_target': unnest(answer.numbers['nr_target']),
            'nr_ratio': unnest(answer.numbers['nr_ratio']),
            'mf_assistant': unnest(answer.numbers['mf_assistant']),
            'mf_target': unnest(answer.numbers['mf_target']),
            'mf_difference': unnest(answer.numbers['mf_difference']),
            'mr_assistant': unnest(answer.numbers['mr_assistant']),
            'mr_target': unnest(answer.numbers['mr_target']),
            'mr_difference': unnest(answer.numbers['mr_difference']),
            'cm_assistant': unnest(answer.numbers['cm_assistant']),
            'cm_target': unnest(answer.numbers['cm_target']),
            'cm_difference': unnest(answer.numbers['cm_difference']),
            'retained': unnest(answer.numbers['retained']),
            'strength_ratio': unnest(answer.numbers['strength_ratio']),
            'unexplained_share': unnest(answer.numbers['unexplained_share']),
            'outside_fragments': unnest(answer.numbers['outside_fragments']),
            'own_fragments': unnest(answer.numbers['own_fragments']),
            'own_share': unnest(answer.numbers['own_share']),
            'own_ratio': unnest(answer.numbers['own_ratio']),
            'assistant_only': unnest(answer.numbers['assistant_only']),
            'tied_share': unnest(answer.numbers['tied_share']),
            'mean_gap': unnest(answer.numbers['mean_gap']),
            'flawed_share': unnest(answer.numbers['flawed_share']),
            'flawed_excess': unnest(answer.numbers['flawed_excess']),
            'junction_share': unnest(answer.numbers['junction_share']),
            'spliced_share': unnest(answer.numbers['spliced_share']),
            'likelihood_gain': unnest(answer.numbers['likelihood_gain']),
            'won_share': unnest(answer.numbers['won_share']),
            'own_to_background': unnest(answer.numbers['own_to_background']),
            'gain_to_background': unnest(answer.numbers['gain_to_background']),
            'outside_to_background': unnest(answer.numbers['outside_to_background']),
            'strength_to_background': unnest(answer.numbers['strength_to_background']),
            'private_sites': unnest(answer.numbers['private_sites']),
            'covered_sites': unnest(answer.numbers['covered_sites']),
            'supported_sites': unnest(answer.numbers['supported_sites']),
            'supported_share': unnest(answer.numbers['supported_share']),
            'median_own_share': unnest(answer.numbers['median_own_share']),
            'own_allele_excess': unnest(answer.numbers['own_allele_excess']),
            'own_depth_share': unnest(answer.numbers['own_depth_share']),
            'foreign_share': unnest(answer.numbers['foreign_share']),
            'site_depth': unnest(answer.numbers['site_depth']),
            'minor_sites': unnest(answer.numbers['minor_sites']),
            'minor_excess': unnest(answer.numbers['minor_excess']),
            'refuting_sites': unnest(answer.numbers['refuting_sites']),
            'own_share_bound': unnest(answer.numbers['own_share_bound']),
            'own_allele_odds': unnest(answer.numbers['own_allele_odds']),
            'own_allele_reads': unnest(answer.numbers['own_allele_reads'])
        } AS features
    FROM _rna_found AS answer
),

_rna_names AS MATERIALIZED (
    SELECT gene.gene_id, gene.gene_name, gene.biotype
    FROM _rna_stored('_rna.genes', 'gene_id, gene_name, biotype', study) AS gene
),

_rna_described AS (
    SELECT
        locus.*,
        own.gene_name,
        own.biotype,
        coalesce(assistant.gene_name, locus.assistant_id) AS assistant,
        CASE
            WHEN locus.features['private_sites'] > 0
                THEN format(
                    '; its own base is seen at {:.0f} of {:.0f} sites that tell them apart',
                    locus.features['supported_sites'], locus.features['private_sites']
                )
            ELSE format(
                '; {:.0f} of {} fit it best and without a flaw', locus.features['own_fragments'], locus.fragments
            )
        END AS own_evidence
    FROM _rna_loci AS locus
    LEFT JOIN _rna_names AS own ON locus.gene_id = own.gene_id
    LEFT JOIN _rna_names AS assistant ON locus.assistant_id = assistant.gene_id
)

SELECT
    locus.gene_id,
    locus.gene_name,
    locus.score,
    locus.spurious,
    locus.assistant_id,
    concat(
        CASE
            WHEN locus.score IS NULL THEN 'it shares no fragments with another locus'
            ELSE format(
                '{:.0f}% of its fragments also fit {}, which has {:.3g} times as many{}',
                100 * locus.features['mf_target'], locus.assistant, locus.features['nr_ratio'], locus.own_evidence
            )
        END,
        -- Variants and editing look the same, so this alone flags nothing.
        CASE
            WHEN locus.divergent AND NOT locus.spurious AND locus.consistent_mismatches >= 3
                THEN format(
                    '; its reads differ from it at {} positions, so their source may be missing from the genome',
                    locus.consistent_mismatches
                )
        END
    ) AS reason,
    locus.biotype,
    locus.annotated,
    locus.chrom,
    locus.start,
    locus.stop,
    locus.component,
    locus.fragments,
    locus.reassigned,
    locus.consistent_mismatches,
    locus.evidence,
    if(locus.score IS NULL, NULL, locus.features) AS features,
    if(locus.score IS NULL, 'not judged: no edge', 'judged without alleles: ' || locus.lack) AS note
FROM _rna_described AS locus
ORDER BY locus.score DESC NULLS LAST, locus.gene_id ASC;

COMMENT ON MACRO TABLE spurious_genes IS  -- noqa: PRS
'One row per locus: whether it only looks expressed, with a score, the locus whose reads it attracts, and why.';
