-- The genes with more than `min_cpm` counts per million in at least `min_samples` samples. One row per such gene.
-- Depth is the sample's total in `source`, with no other normalisation. The samples are those of `sheet` that the
-- study does not exclude. By default 3 of them must pass, or all if there are fewer.
-- With `study`, a name means that study's relation if it has one; any other name may be a CTE. A stored macro finds
-- no other macro of an attached study, so that rule is spelled out here.
-- Reads: attached_studies, counts, excluded_samples, samples
CREATE OR REPLACE MACRO expressed_genes(
    min_cpm := 1, min_samples := NULL, source := NULL, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_sheet AS (
    SELECT listed.sample_id::VARCHAR AS sample_id
    FROM (
        SELECT COLUMNS(_rna_having(  -- noqa: PRS
            *, ['sample_id'], 'sheet', coalesce(sheet, 'samples')
        ))
        FROM query_table(if(
            (json_serialize_plan(coalesce(
                'DESCRIBE FROM ' || if(study IS NULL, NULL, _rna_study(study)) || '.' || coalesce(sheet, 'samples'),
                'FROM'
            )) ->> 'error') = 'false',
            '"' || replace(study, '"', '""') || '".' || coalesce(sheet, 'samples'),
            coalesce(sheet, 'samples')
        ))
    ) AS listed
    EXCEPT
    SELECT e.sample_id
    FROM query(CASE
        WHEN (json_serialize_plan(
            'DESCRIBE FROM "' || replace(coalesce(study, current_database()), '"', '""') || '"._rna.format'
        ) ->> 'error') = 'false'
            THEN 'FROM "' || replace(coalesce(study, current_database()), '"', '""') || '"._rna.excluded_samples'
        ELSE 'SELECT NULL::VARCHAR AS sample_id LIMIT 0'
    END) AS e
),

_rna_counts AS NOT MATERIALIZED (
    SELECT c.sample_id::VARCHAR AS sample_id, c.gene_id::VARCHAR AS gene_id, c.count::DOUBLE AS fragments
    FROM (
        SELECT COLUMNS(_rna_having(  -- noqa: PRS
            *, ['sample_id', 'gene_id', 'count'], 'source', coalesce(source, 'counts')
        ))
        FROM query_table(if(
            (json_serialize_plan(coalesce(
                'DESCRIBE FROM ' || if(study IS NULL, NULL, _rna_study(study)) || '.' || coalesce(source, 'counts'),
                'FROM'
            )) ->> 'error') = 'false',
            '"' || replace(study, '"', '""') || '".' || coalesce(source, 'counts'),
            coalesce(source, 'counts')
        ))
    ) AS c
),

_rna_depths AS (
    SELECT
        s.sample_id,
        row_number() OVER () AS sample_key,
        CASE
            WHEN count(c.sample_id) = 0
                THEN error(format(
                    'The sample ''{}'' of the sheet is missing from the source. Check that both spell the name alike, '
                    || 'or leave it out of the sheet.', coalesce(s.sample_id, 'NULL')
                ))
            WHEN bool_and(coalesce(isfinite(c.fragments) AND c.fragments >= 0, FALSE)) THEN sum(c.fragments)
            ELSE error(format('The counts of ''{}'' must be finite, and not negative or NULL.', s.sample_id))
        END AS depth
    FROM _rna_sheet AS s
    LEFT JOIN _rna_counts AS c ON s.sample_id = c.sample_id
    GROUP BY s.sample_id
),

_rna_passes AS (
    SELECT
        c.gene_id,
        count(*) FILTER (c.fragments * 1e6 > min_cpm::DOUBLE * d.depth) AS passes,
        count(*) > count(DISTINCT d.sample_key) AS is_repeated
    FROM _rna_counts AS c
    INNER JOIN _rna_depths AS d ON c.sample_id = d.sample_id
    GROUP BY c.gene_id
),

_rna_needed AS (
    SELECT
        CASE
            WHEN study IS NULL AND v.studies > 1 THEN error(v.refusal)
            WHEN coalesce(min_cpm::DOUBLE, -1) < 0 OR min_samples::DOUBLE < 0
                THEN error('min_cpm and min_samples take numbers of at least 0.')
            ELSE coalesce(min_samples::DOUBLE, least(3, (SELECT count(*) FROM _rna_sheet)))
        END AS passes
    FROM query(if(
        (json_serialize_plan('DESCRIBE FROM _rna.attached_studies') ->> 'error') = 'false',
        'FROM _rna.attached_studies', 'SELECT 0 AS studies, NULL AS refusal'
    )) AS v
)

SELECT p.gene_id
FROM _rna_passes AS p
CROSS JOIN _rna_needed AS needed
WHERE if(
    p.is_repeated,
    error(format('The source has duplicate rows for gene ''{}''. It needs one row per sample and gene.', p.gene_id)),
    p.passes >= needed.passes
)
ORDER BY p.gene_id;

COMMENT ON MACRO TABLE expressed_genes IS  -- noqa: PRS
'The gene_id of each gene with more than min_cpm (1) counts per million in at least min_samples (3) samples.';
