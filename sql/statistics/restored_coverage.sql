-- The coverage of a gene, or of a list of genes, as it would be without degradation. `degradation` names a result of
-- `degnorm`. One row per sample, gene and position from the 5' end: the observed `depth`, and `restored` on its scale.
-- A sample's abundance is its area, corrected for its loss. The envelope is the highest depth over abundance in any
-- sample (Xiong et al. 2019), so it includes the noise of the deepest one at each position.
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

_rna_abundances AS MATERIALIZED (
    SELECT loss.sample_id, loss.gene_id, coalesce(sum(seen.depth), 0) / exp(loss.log_offset) AS abundance
    FROM _rna_losses AS loss
    LEFT JOIN _rna_depths AS seen ON loss.sample_id = seen.sample_id AND loss.gene_id = seen.gene_id
    GROUP BY loss.sample_id, loss.gene_id, loss.log_offset
),

-- Runs of depth 0 may have been left out.
_rna_positions AS (
    SELECT gene_id, unnest(generate_series(1, max(position))) AS position FROM _rna_depths
    GROUP BY gene_id
),

_rna_envelopes AS (
    SELECT seen.gene_id, seen.position, max(seen.depth / nullif(whole.abundance, 0)) AS height
    FROM _rna_depths AS seen
    INNER JOIN _rna_abundances AS whole ON seen.sample_id = whole.sample_id AND seen.gene_id = whole.gene_id
    GROUP BY seen.gene_id, seen.position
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
    whole.sample_id,
    whole.gene_id,
    place.position,
    coalesce(seen.depth, 0) AS depth,
    whole.abundance * coalesce(envelope.height, 0) AS restored
FROM _rna_abundances AS whole
INNER JOIN _rna_positions AS place ON whole.gene_id = place.gene_id
LEFT JOIN _rna_envelopes AS envelope ON place.gene_id = envelope.gene_id AND place.position = envelope.position
LEFT JOIN _rna_depths AS seen
    ON whole.sample_id = seen.sample_id AND whole.gene_id = seen.gene_id AND place.position = seen.position
UNION ALL BY NAME
SELECT error(refusal.reason)::VARCHAR AS gene_id
FROM _rna_refusals AS refusal
ORDER BY gene_id, sample_id, position;

COMMENT ON MACRO TABLE restored_coverage IS  -- noqa: PRS
'One row per sample and position of the given genes: the observed depth, and the depth restored from degradation.';
