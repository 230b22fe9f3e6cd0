-- Another method's results, with the possibilities of `fuzzy_de` beside each gene. A call whose `same` is high may be
-- an artefact of ambiguous reads. The rows are those of `result`, which needs a column gene_id. If it has a column
-- `comparison`, as `de_results` has, they are those of this comparison.
-- Reads: _rna_input, fuzzy_de
CREATE OR REPLACE TEMP MACRO fuzzy_annotate(
    result, target, reference, variable := NULL, design := NULL, hyperbola := NULL, source := NULL, sheet := NULL,
    study := NULL
) AS TABLE
WITH _rna_annotated AS MATERIALIZED (
    SELECT _rna_result.*, fuzzy.under, fuzzy.same, fuzzy."over", fuzzy.rank AS fuzzy_rank, fuzzy.fuzzy_log2fc
    FROM _rna_input('result', result, NULL, study, needed := ['gene_id']) AS _rna_result
    LEFT JOIN fuzzy_de(
        target, reference, variable := variable, design := design, hyperbola := hyperbola, source := source,
        sheet := sheet, study := study
    ) AS fuzzy ON _rna_result.gene_id::VARCHAR = fuzzy.gene_id
    WHERE ends_with(to_json(_rna_result) ->> 'comparison', concat(variable, ':', target, ':', reference)) IS NOT FALSE
)

SELECT gene.*
FROM _rna_annotated AS gene
WHERE NOT EXISTS (
    SELECT 1
    FROM _rna_annotated AS found
    HAVING CASE
        WHEN count(*) > 0 AND count(found.fuzzy_rank) = 0 THEN error('No gene_id of the result is a gene of the study.')
    END
)
ORDER BY gene.fuzzy_rank;

COMMENT ON MACRO TABLE fuzzy_annotate IS  -- noqa: PRS
'A table of results by gene_id, with under, same, over, fuzzy_rank and fuzzy_log2fc of fuzzy_de added.';
