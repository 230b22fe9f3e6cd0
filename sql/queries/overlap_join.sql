-- The pairs of rows of two relations that share at least a base. Both need chrom, start and stop.
-- One row per pair, with the columns of `a` prefixed by a_ and those of `b` by b_.
-- Chromosomes match with or without chr, and M is MT.
-- Two intervals overlap when one starts inside the other. A start lies in one bin of 1,024 bases and an interval in a
-- few, so each case is a join on equal bins that finds a pair only once.
CREATE OR REPLACE MACRO overlap_join(a, b) AS TABLE
WITH _rna_a AS NOT MATERIALIZED (
    SELECT
        COLUMNS('.*') AS "a_\0",
        replace(if(chrom::VARCHAR ILIKE 'chr%', substr(chrom::VARCHAR, 4), chrom::VARCHAR), 'MT', 'M') AS _rna_a_chrom
    FROM (
        SELECT COLUMNS(_rna_having(*, ['chrom', 'start', 'stop'], 'a', a))  -- noqa: PRS
        FROM query_table(a)
    )
),

_rna_b AS NOT MATERIALIZED (
    SELECT
        COLUMNS('.*') AS "b_\0",
        replace(if(chrom::VARCHAR ILIKE 'chr%', substr(chrom::VARCHAR, 4), chrom::VARCHAR), 'MT', 'M') AS _rna_b_chrom
    FROM (
        SELECT COLUMNS(_rna_having(*, ['chrom', 'start', 'stop'], 'b', b))  -- noqa: PRS
        FROM query_table(b)
    )
),

_rna_binned_a AS (SELECT *, unnest(generate_series(a_start // 1024, a_stop // 1024)) AS _rna_bin FROM _rna_a),

_rna_binned_b AS (SELECT *, unnest(generate_series(b_start // 1024, b_stop // 1024)) AS _rna_bin FROM _rna_b)

SELECT * EXCLUDE (_rna_bin, _rna_a_chrom, _rna_b_chrom)
FROM _rna_binned_a
INNER JOIN _rna_b ON _rna_a_chrom = _rna_b_chrom AND _rna_bin = b_start // 1024
WHERE b_start BETWEEN a_start AND least(a_stop, b_stop)
UNION ALL
SELECT * EXCLUDE (_rna_bin, _rna_a_chrom, _rna_b_chrom)
FROM _rna_a
INNER JOIN _rna_binned_b ON _rna_a_chrom = _rna_b_chrom AND _rna_bin = a_start // 1024
WHERE a_start BETWEEN b_start + 1 AND least(a_stop, b_stop);

COMMENT ON MACRO TABLE overlap_join IS -- noqa: PRS
'The pairs of overlapping rows of two relations with chrom, start and stop. Columns are prefixed by a_ and b_.';
