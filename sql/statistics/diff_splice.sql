-- Differential exon usage of `target` against `reference`: whether an exon changes unlike the rest of its gene.
-- One row per gene of `source`, or per exon with level := 'exon', best evidence first.
-- The bridge takes one id for a row, so the gene's and the exon's travel joined by a control character.
-- Reads: _rna_apply, _rna_input, _rna_stored
CREATE OR REPLACE TEMP MACRO diff_splice(
    target := NULL, reference := NULL, variable := NULL, design := NULL, method := 'voom', level := 'gene',
    prefilter := NULL, within := NULL, contrast := NULL, reduced := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_exon_rows AS NOT MATERIALIZED (  -- noqa: ST03
    SELECT
        _rna_exon.sample_id,
        _rna_exon.gene_id::VARCHAR || chr(1) || coalesce(_rna_exon.exon_id::VARCHAR, '') AS gene_id,
        _rna_exon.count
    FROM _rna_input('source', source, 'exon_counts', study) AS _rna_exon
),

_rna_tests AS (
    SELECT
        unnest(answer.texts['gene_id']) AS gene_id,
        unnest(answer.texts['exon_id']) AS exon_id,
        unnest(answer.numbers['exons'])::INTEGER AS exons,
        unnest(answer.numbers['mean_count']) AS mean_count,
        unnest(answer.numbers['log2fc']) AS log2fc,
        unnest(answer.numbers['stat']) AS stat,
        unnest(answer.numbers['pvalue']) AS pvalue,
        unnest(answer.numbers['padj']) AS padj,
        unnest(answer.numbers['simes']) AS simes,
        unnest(answer.texts['note']) AS note
    FROM _rna_apply(
        'diff_splice',
        {
            'target': target, 'reference': reference, 'variable': variable, 'design': design, 'method': method,
            'level': level, 'prefilter': prefilter, 'within': within, 'contrast': contrast, 'reduced': reduced
        },
        '_rna_exon_rows', sheet, study
    ) AS answer
),

_rna_named AS (
    SELECT
        test.gene_id,
        gene.gene_name,
        test.* EXCLUDE (gene_id)
    FROM _rna_tests AS test
    LEFT JOIN _rna_stored('main.genes', 'gene_id, gene_name', study) AS gene ON test.gene_id = gene.gene_id
)

SELECT COLUMNS(lambda name: NOT list_contains(  -- noqa: PRS
    if(lower(level) = 'exon', ['exons', 'simes'], ['exon_id', 'mean_count', 'log2fc']), name
))
FROM _rna_named AS test
ORDER BY test.pvalue ASC NULLS LAST, abs(test.stat) DESC, test.gene_id ASC, test.exon_id ASC;

COMMENT ON MACRO TABLE diff_splice IS  -- noqa: PRS
'Differential exon usage: one row per gene, or per exon with level := ''exon''. Methods: voom, edger, dexseq.';
