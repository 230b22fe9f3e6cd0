-- The bridge: streams `source` into a matrix of genes by samples, and calls a function of udfs/tables on it.
-- One row: the maps `texts` and `numbers` hold the columns of the function's answer by name, as lists to unnest.
-- Genes and samples are in the order of their ids, whatever order the rows arrive in. The samples are those of
-- `sheet` that the study does not exclude. `options` is a struct of the function's keyword arguments.
-- The study's own `counts` is read as it is stored, without its zeros: filling those in would cost more than a fit.
-- `measures` names a relation with at most one `measure` for each sample_id and gene_id, for a further matrix.
-- Reads: _rna_input, _rna_is_replaced, _rna_offsets, _rna_one_study, _rna_own_counts, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_apply(
    array_function, options, source, sheet, study, offsets := FALSE, measures := '_rna_no_measures'
) AS TABLE
WITH _rna_no_measures AS (  -- noqa: ST03
    SELECT NULL::VARCHAR AS sample_id, NULL::VARCHAR AS gene_id, NULL::DOUBLE AS measure
    WHERE FALSE
),

_rna_sheet AS MATERIALIZED (
    SELECT
        _rna_sheet_row.sample_id::VARCHAR AS sample_id,
        to_json(_rna_sheet_row) AS covariates
    FROM _rna_input('sheet', sheet, 'samples', study) AS _rna_sheet_row
    ANTI JOIN _rna_stored('_rna.excluded_samples', 'sample_id', study) AS excluded_sample
        ON _rna_sheet_row.sample_id::VARCHAR = excluded_sample.sample_id
),

_rna_counts AS NOT MATERIALIZED (
    SELECT
        _rna_source.sample_id::VARCHAR AS sample_id,
        _rna_source.gene_id::VARCHAR AS gene_id,
        try_cast(_rna_source.count AS DOUBLE) AS fragments
    FROM _rna_input('source', source, 'counts', study) AS _rna_source
    CROSS JOIN _rna_own_counts(source, study, FALSE)
),

_rna_is_own AS NOT MATERIALIZED (SELECT * FROM _rna_own_counts(source, study, TRUE)),

_rna_as_stored AS MATERIALIZED (
    SELECT 1 AS found
    FROM _rna_is_own
    WHERE CASE
        WHEN _rna_is_replaced('counts', study)
            THEN error('The study''s view counts was replaced. To use the new one, say source := ''main.counts''.')
        ELSE TRUE
    END
),

_rna_genes AS MATERIALIZED (
    SELECT
        gene.gene_id,
        gene.gene_key,
        row_number() OVER (ORDER BY gene.gene_id) - 1 AS gene_index
    FROM (
        SELECT DISTINCT _rna_source.gene_id, NULL AS gene_key
        FROM _rna_counts AS _rna_source
        SEMI JOIN _rna_sheet AS listed ON _rna_source.sample_id = listed.sample_id
        UNION ALL
        SELECT stored.gene_id, stored.gene_key::INTEGER
        FROM _rna_stored('_rna.genes', 'gene_id, gene_key, is_counted', study) AS stored
        CROSS JOIN _rna_as_stored
        WHERE stored.is_counted::BOOLEAN
    ) AS gene
),

_rna_matrix AS MATERIALIZED (
    SELECT
        _rna_open(
            _rna_session(),
            current_query_id(),
            (SELECT list(gene.gene_id ORDER BY gene.gene_index) FROM _rna_genes AS gene),
            (SELECT list(listed.sample_id ORDER BY listed.sample_id) FROM _rna_sheet AS listed)
        ) AS handle
    WHERE NOT EXISTS (SELECT 1 FROM _rna_one_study(study))
),

_rna_samples AS MATERIALIZED (
    SELECT
        listed.sample_id,
        (SELECT matrix.handle FROM _rna_matrix AS matrix) AS handle,
        (row_number() OVER (ORDER BY listed.sample_id) - 1) * (SELECT count(*) FROM _rna_genes) AS first_cell
    FROM _rna_sheet AS listed
),

_rna_cells AS (
    SELECT listed.handle, 0 AS layer, listed.first_cell + gene.gene_index AS cell, _rna_source.fragments AS amount
    FROM _rna_counts AS _rna_source
    INNER JOIN _rna_samples AS listed ON _rna_source.sample_id = listed.sample_id
    INNER JOIN _rna_genes AS gene ON _rna_source.gene_id = gene.gene_id
    UNION ALL
    SELECT listed.handle, 0 AS layer, listed.first_cell + gene.gene_index AS cell, stored.count::DOUBLE AS amount
    FROM _rna_stored('_rna.counts', 'sample_id, gene_key, count', study) AS stored
    CROSS JOIN _rna_is_own
    INNER JOIN _rna_samples AS listed ON stored.sample_id = listed.sample_id
    INNER JOIN _rna_genes AS gene ON stored.gene_key::INTEGER = gene.gene_key
    UNION ALL
    SELECT listed.handle, 1 AS layer, listed.first_cell + gene.gene_index AS cell, given.log_offset AS amount
    FROM _rna_offsets(offsets, source, study) AS given
    INNER JOIN _rna_samples AS listed ON given.sample_id = listed.sample_id
    INNER JOIN _rna_genes AS gene ON given.gene_id = gene.gene_id
    UNION ALL
    SELECT listed.handle, 2 AS layer, listed.first_cell + gene.gene_index AS cell, given.measure AS amount
    FROM query_table(measures) AS given
    INNER JOIN _rna_samples AS listed ON given.sample_id = listed.sample_id
    INNER JOIN _rna_genes AS gene ON given.gene_id = gene.gene_id
),

_rna_answer AS MATERIALIZED (
    SELECT
        _rna_compute(
            (SELECT matrix.handle FROM _rna_matrix AS matrix),
            count(_rna_fill(filling.handle, filling.layer, filling.cell, filling.amount)),
            array_function,
            (SELECT to_json(list(listed.covariates ORDER BY listed.sample_id)) FROM _rna_sheet AS listed),
            json_object(
                'options', options,
                'offsets', offsets,
                'settings', (
                    SELECT json_group_object(setting.name, setting.value)
                    FROM _rna_stored('_rna.settings', 'name, value', study) AS setting
                ),
                'libraries', (
                    SELECT list([library.sample_id, library.kind])
                    FROM _rna_stored('_rna.libraries', 'sample_id, kind', study) AS library
                    CROSS JOIN _rna_as_stored
                ),
                'has_lengths', EXISTS (SELECT 1 FROM _rna_stored('_rna.effective_lengths', 'sample_id', study))
            )
        ) AS parts
    FROM _rna_cells AS filling
)

SELECT
    answer.parts['texts'] AS texts,
    answer.parts['numbers'] AS numbers
FROM _rna_answer AS answer
WHERE if(answer.parts['refusal'] IS NULL, TRUE, error(answer.parts['refusal']));
