-- The study's rule for A, B, C and D, on hits that have names for keys. One row per sample and gene with a hit.
-- A macro finds other macros only in its caller's database, so the rule is called by the study's name.
-- Reads: _rna_quoted
CREATE OR REPLACE TEMP MACRO _rna_fuzzy_counts(named_hits, study) AS TABLE
WITH _rna_keyed_hits AS (  -- noqa: ST03
    SELECT hit.sample_id AS library_key, hit.class_id, hit.fragments, hit.gene_id AS gene_key, hit.distance
    FROM query_table(named_hits) AS hit
)

SELECT counted.library_key AS sample_id, counted.gene_key AS gene_id, counted.* EXCLUDE (library_key, gene_key)
FROM query('FROM ' || _rna_quoted(study) || '._rna.fuzzy_counts(''_rna_keyed_hits'')') AS counted;
