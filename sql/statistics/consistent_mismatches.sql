-- The positions where more reads disagree with the reference than errors explain, in the pooled samples: variants,
-- edited bases, or reads from a copy. Only shared regions are searched, and loci whose reads have many mismatches.
-- One row per locus and position. Secondary placements count. `allele` is the commonest good base among the others.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO consistent_mismatches(
    min_depth := NULL, min_mismatches := NULL, max_pvalue := NULL,
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        {
            'name': 'consistent_mismatches',
            'min_depth': min_depth,
            'min_mismatches': min_mismatches,
            'max_pvalue': max_pvalue
        },
        fasta, unannotated, sheet, study
    ) AS answer
)

SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.texts['chrom']) AS chrom,
    unnest(answer.numbers['position'])::INTEGER AS position,
    'ACGTN'[unnest(answer.numbers['reference'])::INTEGER + 1] AS reference,
    'ACGTN'[unnest(answer.numbers['allele'])::INTEGER + 1] AS allele,
    unnest(answer.numbers['depth'])::INTEGER AS depth,
    unnest(answer.numbers['mismatches'])::INTEGER AS mismatches,
    unnest(answer.numbers['expected']) AS expected,
    unnest(answer.numbers['pvalue']) AS pvalue
FROM _rna_found AS answer;

COMMENT ON MACRO TABLE consistent_mismatches IS  -- noqa: PRS
'One row per position of a linked locus where more reads disagree with the reference than errors explain.';
