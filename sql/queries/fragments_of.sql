-- Each fragment that touches a gene's exons, and why it counted or did not. The gene is given by its id or its name.
-- One row per sample, fragment and gene. A multi-mapped fragment spans those of its placements that touch the gene.
-- Reads: attached_studies, needs_genome, records, stored_genes, stored_libraries, touch_outcomes
CREATE OR REPLACE MACRO fragments_of(gene, study := NULL) AS TABLE
WITH _rna_named AS (
    SELECT g.gene_id
    FROM query_table(_rna_study(study) || '._rna.genes') AS g
    WHERE gene::VARCHAR IN (g.gene_id, g.gene_name)
    -- An id goes before other genes' names.
    QUALIFY rank() OVER (ORDER BY g.gene_id = gene::VARCHAR DESC) = 1
),

_rna_fragments AS (
    SELECT
        r.sample_id,
        r.read_id,
        o.gene_id,
        min(r.chrom) AS chrom,
        min(r.start) AS start,
        max(r.stop) AS stop,
        max(o.places) AS nh,
        -- A supplementary record speaks for its read only if nothing else of it is here.
        coalesce(min(nullif(o.status, 'supplementary')), 'supplementary') AS status,
        list_sort(list_distinct(flatten(list(o.other_genes)))) AS other_genes
    FROM query_table(_rna_study(study) || '._rna.touch_outcomes') AS o
    INNER JOIN _rna_named AS n ON o.gene_id = n.gene_id
    INNER JOIN query_table(_rna_study(study) || '._rna.records') AS r
        ON o.library_key = r.library_key AND o.class_id = r.class_id
    GROUP BY r.sample_id, r.read_id, o.gene_id
)

SELECT
    f.*,
    f.status = 'assigned' AS counted,
    CASE f.status
        WHEN 'assigned' THEN 'It maps once, and to this gene.'
        WHEN 'ambiguity' THEN 'It fits ' || array_to_string(f.other_genes, ', ') || ' as well.'
        WHEN 'other_gene' THEN 'Its strand or its mates speak for ' || array_to_string(f.other_genes, ', ') || '.'
        WHEN 'wrong_strand' THEN 'It lies on the other strand.'
        WHEN 'multi_mapping' THEN 'It maps to ' || f.nh || ' places.'
        WHEN 'supplementary' THEN 'Only a supplementary record of it lies here.'
    END AS reason
FROM _rna_fragments AS f
WHERE NOT EXISTS (
    SELECT 1
    FROM query_table(_rna_study(study) || '._rna.attached_studies') AS v
    WHERE CASE
        WHEN study IS NULL AND v.studies > 1 THEN error(v.refusal)
        WHEN EXISTS (
            SELECT 1
            FROM query_table(_rna_study(study) || '._rna.libraries') AS l
            WHERE l.kind = 'counts' OR NOT l.has_alignments
        ) THEN error('fragments_of() needs reads, but the study has only counts or was loaded with --no-alignments.')
        WHEN EXISTS (
            SELECT 1
            FROM query_table(_rna_study(study) || '._rna.needs_genome')
        ) THEN TRUE
        WHEN NOT EXISTS (SELECT 1 FROM _rna_named) THEN error(concat('No gene has the id or name ''', gene, '''.'))
    END
);

COMMENT ON MACRO TABLE fragments_of IS -- noqa: PRS
'Each fragment that touches a gene, and why it counted or did not:
sample_id, read_id, gene_id, chrom, start, stop, nh, status, other_genes, counted, reason.';
