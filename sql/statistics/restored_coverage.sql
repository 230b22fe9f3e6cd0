-- The coverage of a gene, or of a list of genes, as it would be without degradation. `degradation` names a result of
-- `degnorm`. One row per sample, gene and position from the 5' end: the observed `depth`, and `restored` on its scale.
-- The reads that a sample has lost are put back where it falls short of the shape of the best-kept samples. So its area
-- becomes that of its corrected count, and an intact sample keeps its own curve. DegNorm's envelope, the highest depth
-- of any sample, would lift an intact gene by all its samples' noise.
-- Reads: _rna_exists, _rna_input, _rna_one_study, _rna_quoted
CREATE OR REPLACE TEMP MACRO restored_coverage(
    genes, degradation := NULL, coverage := 'coverage', study := NULL
) AS TABLE
WITH _rna_wanted AS MATERIALIZED (
    SELECT unnest(coalesce(try_cast(genes AS VARCHAR[]), [genes::VARCHAR])) AS gene_id
    WHERE NOT EXISTS (SELECT 1 FROM _rna_one_study(study))
),

_rna_stored_losses AS (  -- noqa: ST03
    SELECT *
    FROM query_table(CASE
        WHEN _rna_exists(if(study IS NULL, '', _rna_quoted(study) || '.') || 'degradation')
            THEN if(study IS NULL, '', _rna_quoted(study) || '.') || 'degradation'
        ELSE error(
            'There is no table degradation in ''' || coalesce(study, current_database()) || '''. `rnaduck run` '
            || 'stores one. Or name a result of degnorm() with degradation :=, or a study with study :=.'
        )
    END)
),

_rna_losses AS MATERIALIZED (
    SELECT _rna_loss.sample_id::VARCHAR AS sample_id, _rna_loss.gene_id::VARCHAR AS gene_id, _rna_loss.log_offset
    FROM _rna_input(
        'degradation',
        coalesce(degradation, '_rna_stored_losses'),
        NULL,
        study,
        needed := ['sample_id', 'gene_id', 'log_offset']
    ) AS _rna_loss
    SEMI JOIN _rna_wanted AS wanted ON _rna_loss.gene_id::VARCHAR = wanted.gene_id
),

_rna_depths AS MATERIALIZED (
    SELECT
        _rna_run.sample_id::VARCHAR AS sample_id,
        _rna_run.gene_id::VARCHAR AS gene_id,
        unnest(generate_series(_rna_run.start::BIGINT, _rna_run.stop::BIGINT)) AS position,
        _rna_run.depth
    FROM _rna_input('coverage', coverage, 'coverage', study) AS _rna_run
    WHERE list_contains(coalesce(try_cast(genes AS VARCHAR[]), [genes::VARCHAR]), _rna_run.gene_id::VARCHAR)
),

-- Runs of depth 0 may have been left out.
_rna_positions AS (
    SELECT gene_id, unnest(generate_series(1, max(position))) AS position FROM _rna_depths
    GROUP BY gene_id
),

_rna_curves AS (
    SELECT
        loss.sample_id,
        loss.gene_id,
        place.position,
        coalesce(seen.depth, 0) AS observed,
        sum(observed) OVER (PARTITION BY loss.gene_id, loss.sample_id) AS area,
        exp(loss.log_offset) AS kept
    FROM _rna_losses AS loss
    INNER JOIN _rna_positions AS place ON loss.gene_id = place.gene_id
    LEFT JOIN _rna_depths AS seen
        ON loss.sample_id = seen.sample_id AND loss.gene_id = seen.gene_id AND place.position = seen.position
),

_rna_best_kept AS (
    SELECT *, if(kept >= 0.9 * max(kept) FILTER (area > 0) OVER (PARTITION BY gene_id), observed, 0) AS model
    FROM _rna_curves
),

_rna_shortfalls AS (
    SELECT
        *,
        sum(model) OVER (PARTITION BY gene_id, position) / nullif(sum(model) OVER (PARTITION BY gene_id), 0) AS shape,
        greatest(area / kept * shape - observed, 0) AS shortfall
    FROM _rna_best_kept
),

_rna_refusals AS (
    SELECT format('The degradation has no gene_id ''{}''. Give ids, not names.', coalesce(wanted.gene_id, 'NULL'))
        AS reason
    FROM _rna_wanted AS wanted
    ANTI JOIN _rna_losses AS loss ON wanted.gene_id = loss.gene_id
    UNION ALL
    SELECT format('The degradation has several rows for ''{}'' in ''{}''. Keep one method''s.', gene_id, sample_id)
    FROM _rna_losses
    GROUP BY gene_id, sample_id
    HAVING count(*) > 1
    UNION ALL
    SELECT format('The coverage of ''{}'' in ''{}'' has runs that overlap. Drop the repeats.', gene_id, sample_id)
    FROM _rna_depths
    GROUP BY gene_id, sample_id
    HAVING count(*) > count(DISTINCT position)
)

SELECT
    sample_id,
    gene_id,
    position,
    observed AS depth,
    -- Offsets of one's own may say that a sample has gained.
    observed / greatest(kept, 1) + greatest(area / kept - area, 0)
    * coalesce(shortfall / nullif(sum(shortfall) OVER (PARTITION BY gene_id, sample_id), 0), 0) AS restored
FROM _rna_shortfalls
UNION ALL BY NAME
SELECT error(refusal.reason)::VARCHAR AS gene_id
FROM _rna_refusals AS refusal
ORDER BY gene_id, sample_id, position;

COMMENT ON MACRO TABLE restored_coverage IS  -- noqa: PRS
'One row per sample and position of the given genes: the observed depth, and the depth restored from degradation.';
