-- How many loci look expressed before and after the spurious ones are removed.
-- One row per kind: annotated, pseudogene and unannotated. `loci` may name a stored result of `spurious_genes`.
-- An assembler's genes have no biotype, so `known` may name a relation of known genes, with chrom, start, stop and
-- biotype. A locus then has the kind of the one whose span is most like its own, and is unannotated if it meets none.
-- Reads: _rna_input, _rna_literal, _rna_stored, spurious_genes
CREATE OR REPLACE TEMP MACRO locus_tally(loci := NULL, known := NULL, study := NULL) AS TABLE
WITH _rna_no_reference AS (  -- noqa: ST03
    SELECT NULL::VARCHAR AS chrom, 0 AS start, 0 AS stop, NULL::VARCHAR AS biotype
),

_rna_given AS MATERIALIZED (
    SELECT _rna_locus.gene_id, _rna_locus.spurious, _rna_locus.chrom, _rna_locus.start, _rna_locus.stop
    FROM query(format(
        if(loci IS NULL, 'FROM spurious_genes(study := {1})', 'FROM _rna_input(''loci'', {0}, ''loci'', {1})'),
        _rna_literal(loci), _rna_literal(study)
    )) AS _rna_locus
    WHERE _rna_locus.fragments > 0
),

_rna_matches AS (
    SELECT
        locus.gene_id,
        arg_max(
            coalesce(gene.biotype, ''),
            (least(locus.stop, gene.stop) - greatest(locus.start, gene.start) + 1)
            / (greatest(locus.stop, gene.stop) - least(locus.start, gene.start) + 1)
        ) AS biotype
    FROM _rna_given AS locus
    INNER JOIN query_table(coalesce(known, '_rna_no_reference')) AS gene
        ON locus.chrom = gene.chrom AND locus.start <= gene.stop AND locus.stop >= gene.start
    GROUP BY locus.gene_id
),

_rna_kinds AS (
    SELECT
        locus.spurious,
        CASE
            WHEN if(known IS NULL, own.gene_id IS NULL, matched.biotype IS NULL) THEN 'unannotated'
            WHEN coalesce(matched.biotype, own.biotype) ILIKE '%pseudogene%' THEN 'pseudogene'
            ELSE 'annotated'
        END AS kind
    FROM _rna_given AS locus
    LEFT JOIN _rna_stored('_rna.genes', 'gene_id, biotype', study) AS own ON locus.gene_id = own.gene_id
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
