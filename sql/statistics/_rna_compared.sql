-- Each method's test of each comparison, from udfs/tables/compare_methods.py. One row per comparison, method and gene.
-- Where the sheet has proportions, p and q are the two groups', m is the mixture model's from all samples, and
-- left_out_m that from the samples outside the comparison. `test_index` numbers the tests in the order asked for.
-- Exons reach the bridge as they do in diff_splice.
-- Reads: _rna_apply, _rna_input
CREATE OR REPLACE TEMP MACRO _rna_compared(options, test, offsets, source, sheet, study) AS TABLE
WITH _rna_no_exons AS (  -- noqa: ST03
    SELECT NULL AS sample_id, NULL AS gene_id, NULL AS exon_id, NULL AS count
    WHERE FALSE
),

_rna_exon_rows AS NOT MATERIALIZED (  -- noqa: ST03
    SELECT
        _rna_exon.sample_id,
        _rna_exon.gene_id::VARCHAR || chr(1) || coalesce(_rna_exon.exon_id::VARCHAR, '') AS gene_id,
        _rna_exon.count
    FROM _rna_input(
        'source', if(lower(test) = 'diff_splice', source, '_rna_no_exons'), 'exon_counts', study
    ) AS _rna_exon
),

_rna_answers AS MATERIALIZED (
    SELECT
        answer.texts['comparison'] AS comparisons,
        answer.texts['method'] AS methods,
        answer.texts['gene_id'] AS gene_ids,
        answer.numbers
    FROM _rna_apply(
        'compare_methods', options, if(lower(test) = 'diff_splice', '_rna_exon_rows', source), sheet, study,
        offsets := offsets
    ) AS answer
),

_rna_tests AS (
    SELECT
        unnest(range(len(answer.numbers['padj']))) // len(answer.gene_ids) AS test_index,
        unnest(repeat(answer.gene_ids, len(answer.comparisons) * len(answer.methods))) AS gene_id,
        unnest(answer.numbers['log2fc']) AS log2fc,
        unnest(answer.numbers['pvalue']) AS pvalue,
        unnest(answer.numbers['padj']) AS padj,
        unnest(answer.numbers['p']) AS p,
        unnest(answer.numbers['q']) AS q,
        unnest(answer.numbers['m']) AS m,
        unnest(answer.numbers['bounded']) = 1 AS bounded,
        unnest(answer.numbers['left_out_m']) AS left_out_m,
        unnest(answer.numbers['left_out_bounded']) = 1 AS left_out_bounded
    FROM _rna_answers AS answer
),

_rna_names AS (
    SELECT
        unnest(range(len(answer.comparisons) * len(answer.methods))) AS test_index,
        unnest(flatten(list_transform(answer.comparisons, lambda name: repeat([name], len(answer.methods)))))
            AS comparison,
        unnest(repeat(answer.methods, len(answer.comparisons))) AS method
    FROM _rna_answers AS answer
)

SELECT named.comparison, named.method, tested.*
FROM _rna_tests AS tested
INNER JOIN _rna_names AS named ON tested.test_index = named.test_index;
