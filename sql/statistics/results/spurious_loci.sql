-- `spurious_genes` for the samples that `run` fitted. One row per locus that holds a fragment.
CREATE OR REPLACE TABLE spurious_loci (
    gene_id VARCHAR NOT NULL,
    gene_name VARCHAR,
    score DOUBLE,
    spurious BOOLEAN,
    assistant_id VARCHAR,
    reason VARCHAR,
    annotated BOOLEAN,
    chrom VARCHAR,
    start INTEGER,
    stop INTEGER,
    fragments BIGINT,
    note VARCHAR
);

COMMENT ON TABLE spurious_loci IS 'Which loci only look expressed, as `rnaduck run` judged them: one row per locus.';
COMMENT ON COLUMN spurious_loci.gene_id IS 'The gene, or a name for a cluster of reads outside the genes.';
COMMENT ON COLUMN spurious_loci.gene_name IS 'Its name in the annotation.';
COMMENT ON COLUMN spurious_loci.score IS 'The probability that no fragment is its own. NULL if none is shared.';
COMMENT ON COLUMN spurious_loci.spurious IS 'Whether it is taken for a silent copy.';
COMMENT ON COLUMN spurious_loci.assistant_id IS 'The locus that its reads most likely come from.';
COMMENT ON COLUMN spurious_loci.reason IS 'The evidence, in words.';
COMMENT ON COLUMN spurious_loci.annotated IS 'Whether it is a gene of the annotation.';
COMMENT ON COLUMN spurious_loci.chrom IS 'The chromosome.';
COMMENT ON COLUMN spurious_loci.start IS 'Its first base.';
COMMENT ON COLUMN spurious_loci.stop IS 'Its last base.';
COMMENT ON COLUMN spurious_loci.fragments IS 'The fragments of all fitted samples that have a placement there.';
COMMENT ON COLUMN spurious_loci.note IS 'Why it was not judged, or what evidence was lacking.';
