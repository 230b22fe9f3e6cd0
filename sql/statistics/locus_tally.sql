-- How many loci look expressed before and after the spurious ones are removed.
-- One row per kind: annotated, pseudogene and unannotated. `loci` names a result of `spurious_genes`.
-- An assembler's genes have no biotype, so `reference` may name a relation of known genes, with chrom, start, stop and
-- biotype. A locus then has the kind of the one whose span is most like its own, and is unannotated if it meets none.
-- Reads: _rna_input
CREATE OR REPLACE TEMP MACRO locus_tally(loci := 'spurious_loci', reference := NULL, study := NULL) AS TABLE
WITH _rna_no_reference AS (  -- noqa: ST03
    SELECT NULL::VARCHAR AS chrom, 0 AS start, 0 AS stop, NULL::VARCHAR AS biotype
),

_rna_given AS MATERIALIZED (
    SELECT * FROM _rna_input('loci', loci, 'spurious_loci', study) AS _rna_locus
    WHERE _rna_locus.fragments > 0
),

_rna_matches AS (
    SELECT
        locus.gene_id,
        arg_max(
            coalesce(known.biotype, ''),
            (least(locus.stop, known.stop) - greatest(locus.start, known.start) + 1)
            / (greatest(locus.stop, known.stop) - least(locus.start, known.start) + 1)
        ) AS biotype
    FROM _rna_given AS locus
    INNER JOIN query_table(coalesce(reference, '_rna_no_reference')) AS known
        ON locus.chrom = known.chrom AND locus.start <= known.stop AND locus.stop >= known.start
    GROUP BY locus.gene_id
),

_rna_kinds AS (
    SELECT
        locus.spurious,
        CASE
            WHEN if(reference IS NULL, NOT locus.annotated, matched.biotype IS NULL) THEN 'unannotated'
            WHEN coalesce(matched.biotype, locus.biotype) ILIKE '%pseudogene%' THEN 'pseudogene'
            ELSE 'annotated'
        END AS kind
    FROM _rna_given AS locus
    LEFT JOIN _rna_matches AS matched ON locus.gene_id = matched.gene_id
)

SELECT
    listed.kind,
    count(locus.kind) AS loci_before,
    count(locus.kind) FILTER (NOT locus.spurious) AS loci_after
FROM (VALUES ('annotated'), ('pseudogene'), ('unannotated')) AS listed (kind)
LEFT JOIN _rna_kinds AS locus ON listed.kind = locus.kind
GROUP BY listed.kind
ORDER BY listed.kind;

COMMENT ON MACRO TABLE locus_tally IS  -- noqa: PRS
'The annotated, pseudogene and unannotated loci that hold fragments, before and after the spurious ones are removed.';
