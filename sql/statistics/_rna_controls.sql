-- The gene ids of the relation that `controls` names, as a list. NULL if it names none.
-- Reads: _rna_input
CREATE OR REPLACE TEMP MACRO _rna_controls(controls, study) AS (
    WITH _rna_no_controls AS (SELECT NULL AS gene_id)  -- noqa: ST03

    SELECT if(controls IS NULL, NULL, coalesce(list(given.gene_id::VARCHAR), []))
    FROM _rna_input(
        'controls', if(controls IS NULL, '_rna_no_controls', controls::VARCHAR), NULL, study, needed := ['gene_id']
    ) AS given
);
