-- Where each sample's fragments lie (Holik et al. 2017). One that maps once is placed by the 5' aligned base of its
-- first mapped mate: in an exon of any gene on either strand, else in a gene's span, else between genes.
-- One row per sample and region, zeros too. The rows add up to the library.
-- Reads: fragment_places, needs_genome
CREATE OR REPLACE VIEW read_distribution AS
SELECT sample_id, region, fragments, share FROM _rna.fragment_places
WHERE NOT EXISTS (SELECT 1 FROM _rna.needs_genome);

COMMENT ON VIEW read_distribution IS
'One row per sample and region: where its fragments start. The shares add up to 1.';
COMMENT ON COLUMN read_distribution.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN read_distribution.region IS 'exon, intron or intergenic; or else multi_mapping or unmapped.';
COMMENT ON COLUMN read_distribution.fragments IS 'Reads or pairs, each once.';
COMMENT ON COLUMN read_distribution.share IS 'Of all the sample''s fragments. NULL if it has none.';
