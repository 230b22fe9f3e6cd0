-- How many of the fragments in `counts` cover each base of a gene. Mates that overlap count once; deletions, introns
-- and the gap between mates do not count. Here alone, positions run from the 5' end along the union of the exons.
-- One row per sample, gene and run of equal depth. The runs tile the gene; a gene without fragments has none.
-- Reads: needs_genome, coverage_runs, stored_genes
CREATE OR REPLACE VIEW coverage AS
SELECT
    r.sample_id,
    g.gene_id,
    unnest([r.start - 1] || r.stops[:-2]) + 1 AS start,
    unnest(r.stops) AS stop,
    unnest(r.depths) AS depth
FROM _rna.coverage_runs AS r
INNER JOIN _rna.genes AS g ON r.gene_key = g.gene_key
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_genome);

COMMENT ON VIEW coverage IS 'One row per sample, gene and run of equal depth, for the fragments in counts.';
COMMENT ON COLUMN coverage.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN coverage.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN coverage.start IS 'The run''s first base, from 1 at the 5'' end of the gene''s united exons.';
COMMENT ON COLUMN coverage.stop IS 'The run''s last base.';
COMMENT ON COLUMN coverage.depth IS 'Fragments that cover each base of the run.';
