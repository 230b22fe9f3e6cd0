-- The gene ids of the relation that `controls` names, as a list. NULL if it names none.
-- Reads: _rna_input
CREATE OR REPLACE TEMP MACRO _rna_controls(controls, study) AS (
    WITH _rna_no_controls AS (SELECT NULL AS gene_id)  -- noqa: ST03

    SELECT if(controls IS NULL, NULL, coalesce(list(given.gene_id::VARCHAR), []))
    FROM _rna_input(
        'controls',
        if(
            typeof(controls) LIKE '%]',
            error('controls := takes the name of a table, view or CTE with the column gene_id, not a list.'),
            coalesce(controls::VARCHAR, '_rna_no_controls')
        ),
        NULL,
        study,
        needed := ['gene_id']
    ) AS given
);
