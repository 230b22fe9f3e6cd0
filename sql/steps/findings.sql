-- `audit` of one comparison, from the steps that `run` has done already: it shares them among its comparisons and
-- stores them. One row per gene.
-- noqa: disable=AL09,ST03
WITH _rna_weights AS MATERIALIZED (
    SELECT * FROM _rna_influence(
        {
            'target': $target, 'reference': $reference, 'variable': $variable, 'design': $design, 'method': $method,
            'fdr': $fdr
        },
        NULL, NULL
    )
),

_rna_first AS (SELECT * EXCLUDE (comparison, design, method) FROM _rna_run_plain),

-- With nothing to correct, the second test would be the first again.
_rna_same AS (SELECT *, NULL::DOUBLE AS gained_fragments FROM _rna_first),

_rna_second AS MATERIALIZED (
    SELECT * FROM _rna_retest(
        $target, $reference, $variable, $design, $method, NULL, NULL, '_rna_run_sharing', '_rna_run_losses', NULL, NULL
    )
),

_rna_weighed AS MATERIALIZED (
    SELECT * FROM _rna_evidence(
        '_rna_first', if($corrects, '_rna_second', '_rna_same'), '_rna_weights', '_rna_run_sharing', '_rna_run_losses',
        '_rna_run_loci', NULL
    )
)

SELECT $comparison AS comparison, $design AS design, $method AS method, *
FROM _rna_verdicts('_rna_first', '_rna_weighed', '_rna_run_obstacles', $fdr, NULL);
