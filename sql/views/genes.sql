-- One row per gene of the annotation, or of the matrix if there is no annotation.
-- Reads: stored_genes, attribute_map
CREATE OR REPLACE VIEW genes AS
SELECT gene_id, gene_name, biotype, chrom, start, stop, strand, length, _rna.attribute_map(attributes) AS attributes
FROM _rna.genes;

COMMENT ON VIEW genes IS 'One row per gene.';
COMMENT ON COLUMN genes.gene_id IS 'The gene''s id.';
COMMENT ON COLUMN genes.gene_name IS 'The gene''s symbol.';
COMMENT ON COLUMN genes.biotype IS 'The kind of gene, such as protein_coding.';
COMMENT ON COLUMN genes.chrom IS 'The chromosome, as the annotation names it.';
COMMENT ON COLUMN genes.start IS 'The first base, from 1.';
COMMENT ON COLUMN genes.stop IS 'The last base.';
COMMENT ON COLUMN genes.strand IS '+, - or . for none.';
COMMENT ON COLUMN genes.length IS 'Bases in the union of its exons, summed over chromosomes and strands.';
COMMENT ON COLUMN genes.attributes IS 'Other attributes from the annotation.';
