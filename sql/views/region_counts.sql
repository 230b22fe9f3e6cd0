-- Fragments in and around each gene (Holik et al. 2017). One row per sample and gene, zeros too.
-- Exons, bodies and extended bodies (see steps/gene_regions.sql) are counted apart, each by the rules of `counts`:
-- a mate gives one vote to each gene that it touches on the library's strand, and a tie counts for none.
-- So a difference can be negative, as for a gene in another's intron, whose body is ambiguous throughout.
-- Reads: needs_genome, read_libraries, stored_counts, stored_genes, zone_touches, zones
CREATE OR REPLACE VIEW region_counts AS
WITH votes AS (
    SELECT
        t.library_key,
        t.class_id,
        z.gene_key,
        any_value(t.fragments) AS fragments,
        bit_count(bit_or(if(z.in_body, t.mate, 0))) AS for_body,
        bit_count(bit_or(t.mate)) AS for_extended
    FROM _rna.zone_touches AS t
    INNER JOIN _rna.zones AS z ON t.zone_key = z.zone_key
    INNER JOIN _rna.read_libraries AS l ON t.library_key = l.library_key
    WHERE t.strand * z.strand != CASE l.strand WHEN 'forward' THEN -1 WHEN 'reverse' THEN 1 ELSE 2 END
    GROUP BY t.library_key, t.class_id, z.gene_key
),

ballots AS (
    SELECT library_key, class_id, gene_key, fragments, TRUE AS is_body, for_body AS votes FROM votes
    WHERE for_body > 0
    UNION ALL
    SELECT library_key, class_id, gene_key, fragments, FALSE AS is_body, for_extended AS votes FROM votes
),

-- A gene wins if it has both mates and no other has, or if it is the only one.
winners AS (
    SELECT library_key, is_body, arg_max(gene_key, votes) AS gene_key, any_value(fragments) AS fragments
    FROM ballots
    GROUP BY library_key, class_id, is_body
    HAVING count(*) = 1 OR count(*) FILTER (votes = 2) = 1
),

totals AS (
    SELECT
        l.sample_id,
        w.gene_key,
        sum(if(w.is_body, w.fragments, 0))::BIGINT AS body,
        sum(if(w.is_body, 0, w.fragments))::BIGINT AS extended
    FROM winners AS w
    INNER JOIN _rna.read_libraries AS l ON w.library_key = l.library_key
    GROUP BY l.sample_id, w.gene_key
),

counted AS (
    SELECT
        l.sample_id,
        g.gene_id,
        coalesce(c.count, 0)::BIGINT AS exon,
        coalesce(t.body, 0) AS body,
        coalesce(t.extended, 0) AS extended
    FROM _rna.read_libraries AS l
    CROSS JOIN _rna.genes AS g
    LEFT JOIN _rna.counts AS c ON l.sample_id = c.sample_id AND g.gene_key = c.gene_key
    LEFT JOIN totals AS t ON l.sample_id = t.sample_id AND g.gene_key = t.gene_key
    WHERE l.replicate = 0
)

SELECT
    sample_id,
    gene_id,
    exon,
    body,
    greatest(body - exon, 0) AS intron,
    greatest(extended - body, 0) AS intergenic,
    extended,
    body < exon OR extended < body AS floored
FROM counted
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_genome);

COMMENT ON VIEW region_counts IS
'One row per sample and gene, zeros too: its fragments in exons, introns and beside it.';
COMMENT ON COLUMN region_counts.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN region_counts.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN region_counts.exon IS 'Fragments that count for its exons, as in counts.';
COMMENT ON COLUMN region_counts.body IS 'Fragments that count for its span, from the first exon to the last.';
COMMENT ON COLUMN region_counts.intron IS 'body less exon, and at least 0.';
COMMENT ON COLUMN region_counts.intergenic IS 'extended less body, and at least 0.';
COMMENT ON COLUMN region_counts.extended IS
'Fragments that count for its span together with the gap to the left of it.';
COMMENT ON COLUMN region_counts.floored IS
'Whether intron or intergenic was negative, because the larger region shares fragments with another gene.';
