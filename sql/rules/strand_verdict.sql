-- The strand of each library. `evidence` names a relation like `_rna.strand_evidence`.
-- The library is stranded from 80% one way, and unstranded within 45-55%. Otherwise, or on fewer than 50 fragments,
-- `inferred` is NULL: of 50 unstranded ones, 80% fall one way in 2 libraries of 100,000.
-- One row per library.
CREATE OR REPLACE MACRO _rna.strand_verdict(evidence) AS TABLE
SELECT
    *,
    100 * forward_fragments / nullif(forward_fragments + reverse_fragments, 0) AS percent_forward,
    CASE
        WHEN percent_forward >= 80 THEN 'forward'
        WHEN percent_forward <= 20 THEN 'reverse'
        WHEN percent_forward BETWEEN 45 AND 55 THEN 'none'
    END AS leaning,
    CASE WHEN forward_fragments + reverse_fragments >= 50 THEN leaning END AS inferred
FROM query_table(evidence);
