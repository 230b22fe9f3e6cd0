-- How much of each gene's change may come from reads that the aligner took from other genes. Up to `strays` times the
-- fragments that it shares with a rival may be among its own. `sharing` names a result of `_rna_sharing`, and the
-- tests name results of `de`. One row per gene that has a rival.
CREATE OR REPLACE TEMP MACRO _rna_strays(sharing, own_tests, rival_tests, strays) AS TABLE
WITH _rna_pairs AS (
    SELECT
        blur.gene_id,
        blur.shared_fragments,
        strays / (blur.own_fragments + 1) AS share_per_fragment,
        unnest(blur.rivals) AS rival
    FROM query_table(sharing) AS blur
),

-- If the gene did not change, and a share f of its reads were a rival's, which changed r-fold, the gene would seem to
-- change by (1 + f t) / (1 - f t), where t = (r - 1) / (r + 1) is the rival's tilt.
_rna_tilts AS (
    SELECT
        pair.* EXCLUDE (rival),
        pair.rival['gene_id'] AS rival_id,
        pair.rival['fragments'] AS fragments,
        least(greatest(sign(own.log2fc) * tanh(other.log2fc * ln(2) / 2), 0), 0.999999) AS tilt
    FROM _rna_pairs AS pair
    INNER JOIN query_table(own_tests) AS own ON pair.gene_id = own.gene_id
    INNER JOIN query_table(rival_tests) AS other ON pair.rival['gene_id'] = other.gene_id
),

-- The strays are from the one rival that explains most, or from all that move the gene's way if those explain more.
_rna_pulls AS (
    SELECT
        own.gene_id,
        first(own.rival_id ORDER BY own.fragments * own.tilt DESC, own.fragments DESC, own.rival_id ASC) AS rival_id,
        greatest(
            max(least(own.share_per_fragment * own.fragments, 1) * own.tilt),
            least(own.share_per_fragment * least(sum(own.fragments) FILTER (own.tilt > 0), own.shared_fragments), 1)
            * sum(own.fragments * own.tilt ORDER BY own.rival_id) / sum(own.fragments) FILTER (own.tilt > 0)
        ) AS pull
    FROM _rna_tilts AS own
    GROUP BY own.gene_id, own.share_per_fragment, own.shared_fragments
)

SELECT own.gene_id, own.rival_id, log2((1 + own.pull) / (1 - own.pull)) AS stray_log2fc
FROM _rna_pulls AS own;
