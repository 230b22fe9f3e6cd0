-- The bridge: streams `source` into a matrix of genes by samples, and calls a function of udfs/tables on it.
-- One row: the maps `texts` and `numbers` hold the columns of the function's answer by name, as lists to unnest.
-- Genes and samples are in the order of their ids, whatever order the rows arrive in. The samples are those of
-- `sheet` that the study does not exclude. `options` is a struct of the function's keyword arguments.
-- Reads: _rna_input, _rna_stored, _rna_study
CREATE OR REPLACE TEMP MACRO _rna_apply(array_function, options, source, sheet, study) AS TABLE
WITH _rna_sheet AS MATERIALIZED (
    SELECT
        _rna_sheet_row.sample_id::VARCHAR AS sample_id,
        to_json(_rna_sheet_row) AS covariates
    FROM _rna_input('sheet', sheet, 'samples', study) AS _rna_sheet_row
    ANTI JOIN _rna_stored('_rna.excluded_samples', ['sample_id'], study) AS excluded_sample
        ON _rna_sheet_row.sample_id::VARCHAR = excluded_sample.sample_id
),

_rna_counts AS NOT MATERIALIZED (
    SELECT
        _rna_source.sample_id::VARCHAR AS sample_id,
        _rna_source.gene_id::VARCHAR AS gene_id,
        try_cast(_rna_source.count AS DOUBLE) AS fragments
    FROM _rna_input('source', source, 'counts', study) AS _rna_source
),

_rna_genes AS MATERIALIZED (
    SELECT
        _rna_source.gene_id,
        row_number() OVER (ORDER BY _rna_source.gene_id) - 1 AS gene_index
    FROM _rna_counts AS _rna_source
    SEMI JOIN _rna_sheet AS listed ON _rna_source.sample_id = listed.sample_id
    GROUP BY _rna_source.gene_id
),

_rna_studies AS (
    SELECT list(stored.database_name ORDER BY stored.database_name) AS names
    FROM duckdb_tables() AS stored
    WHERE stored.schema_name = '_rna' AND stored.table_name = 'format'
),

_rna_matrix AS MATERIALIZED (
    SELECT
        CASE
            WHEN study IS NULL AND len(attached.names) > 1 AND list_contains(attached.names, current_database())
                THEN error(
                    'Several studies are attached: ' || array_to_string(attached.names, ', ')
                    || '. Say which one with study := ''name''.'
                )
            ELSE _rna_open(
                _rna_session(),
                current_query_id(),
                (SELECT list(gene.gene_id ORDER BY gene.gene_index) FROM _rna_genes AS gene),
                (SELECT list(listed.sample_id ORDER BY listed.sample_id) FROM _rna_sheet AS listed)
            )
        END AS handle
    FROM _rna_studies AS attached
),

_rna_samples AS MATERIALIZED (
    SELECT
        listed.sample_id,
        (SELECT matrix.handle FROM _rna_matrix AS matrix) AS handle,
        (row_number() OVER (ORDER BY listed.sample_id) - 1) * (SELECT count(*) FROM _rna_genes) AS first_cell
    FROM _rna_sheet AS listed
),

_rna_filled AS (
    SELECT count(_rna_fill(listed.handle, listed.first_cell + gene.gene_index, _rna_source.fragments)) AS cells
    FROM _rna_counts AS _rna_source
    INNER JOIN _rna_samples AS listed ON _rna_source.sample_id = listed.sample_id
    INNER JOIN _rna_genes AS gene ON _rna_source.gene_id = gene.gene_id
),

_rna_answer AS MATERIALIZED (
    SELECT
        _rna_compute(
            (SELECT matrix.handle FROM _rna_matrix AS matrix),
            filled.cells,
            array_function,
            (SELECT to_json(list(listed.covariates ORDER BY listed.sample_id)) FROM _rna_sheet AS listed),
            json_object(
                'options', options,
                'settings', (
                    SELECT json_group_object(setting.name, setting.value)
                    FROM _rna_stored('_rna.settings', ['name', 'value'], study) AS setting
                )
            )
        ) AS parts
    FROM _rna_filled AS filled
)

SELECT
    answer.parts['texts'] AS texts,
    answer.parts['numbers'] AS numbers
FROM _rna_answer AS answer
WHERE if(answer.parts['refusal'] IS NULL, TRUE, error(answer.parts['refusal']));
