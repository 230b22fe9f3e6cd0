-- Streams the runs of `coverage` into a temporary file, for the genes of `source` and the samples of `sheet`.
-- One row: the `handle` that a function of udfs/tables takes as its option `spool`.
-- The study's own `coverage` is read as it is stored, a few dozen runs to a row.
-- Reads: _rna_input, _rna_is_replaced, _rna_own_counts, _rna_stored
CREATE OR REPLACE TEMP MACRO _rna_spooled(coverage, source, sheet, study, needs_genome := TRUE) AS TABLE
WITH _rna_run_genes AS MATERIALIZED (
    SELECT gene.gene_id, row_number() OVER (ORDER BY gene.gene_id) - 1 AS place
    FROM (
        SELECT DISTINCT _rna_source.gene_id::VARCHAR AS gene_id
        FROM _rna_input('source', source, 'counts', study) AS _rna_source
    ) AS gene
),

_rna_run_samples AS MATERIALIZED (
    SELECT listed.sample_id, row_number() OVER (ORDER BY listed.sample_id) - 1 AS place
    FROM (
        SELECT DISTINCT _rna_sheet_row.sample_id::VARCHAR AS sample_id
        FROM _rna_input('sheet', sheet, 'samples', study) AS _rna_sheet_row
    ) AS listed
),

_rna_opened AS MATERIALIZED (
    SELECT
        CASE
            WHEN
                EXISTS (SELECT 1 FROM _rna_own_counts(coverage, study, TRUE, usual := 'coverage'))
                AND _rna_is_replaced('coverage', study)
                THEN error('The study''s view coverage was replaced. To use it, say coverage := ''main.coverage''.')
            ELSE _rna_open(
                _rna_session(),
                current_query_id(),
                (SELECT list(gene.gene_id ORDER BY gene.place) FROM _rna_run_genes AS gene),
                (SELECT list(listed.sample_id ORDER BY listed.place) FROM _rna_run_samples AS listed)
            )
        END AS handle
),

_rna_runs AS (
    SELECT
        _rna_run.sample_id::VARCHAR AS sample_id,
        gene.place,
        try_cast(_rna_run.start AS DOUBLE) AS start,
        [try_cast(_rna_run.stop AS DOUBLE)] AS stops,
        [try_cast(_rna_run.depth AS DOUBLE)] AS depths
    FROM _rna_input('coverage', coverage, 'coverage', study) AS _rna_run
    CROSS JOIN _rna_own_counts(coverage, study, FALSE, usual := 'coverage')
    INNER JOIN _rna_run_genes AS gene ON _rna_run.gene_id::VARCHAR = gene.gene_id
    UNION ALL
    SELECT stored.sample_id, gene.place, stored.start::DOUBLE, stored.stops::DOUBLE[], stored.depths::DOUBLE[]
    FROM _rna_stored('_rna.coverage_runs', 'sample_id, gene_key, start, stops, depths', study) AS stored
    CROSS JOIN _rna_own_counts(coverage, study, TRUE, usual := 'coverage')
    INNER JOIN _rna_stored('_rna.genes', 'gene_key, gene_id', study) AS named ON stored.gene_key = named.gene_key
    INNER JOIN _rna_run_genes AS gene ON named.gene_id = gene.gene_id
    UNION ALL BY NAME
    SELECT refusal.sample_id
    FROM _rna_stored('_rna.needs_genome', 'sample_id', study) AS refusal
    CROSS JOIN _rna_own_counts(coverage, study, TRUE, usual := 'coverage')
    WHERE needs_genome
)

SELECT
    (SELECT opened.handle FROM _rna_opened AS opened) AS handle,
    count(_rna_spool(
        (SELECT opened.handle FROM _rna_opened AS opened), run.place, listed.place, run.start, run.stops, run.depths
    )) AS spooled_rows
FROM _rna_runs AS run
INNER JOIN _rna_run_samples AS listed ON run.sample_id = listed.sample_id;
