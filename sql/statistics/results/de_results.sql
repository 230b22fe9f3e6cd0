-- The plain test of each comparison that `run` was asked for. One row per comparison and gene.
CREATE OR REPLACE TABLE de_results (
    comparison VARCHAR NOT NULL,
    design VARCHAR NOT NULL,
    method VARCHAR NOT NULL,
    gene_id VARCHAR NOT NULL,
    gene_name VARCHAR,
    mean_count DOUBLE,
    log2fc DOUBLE,
    log2fc_se DOUBLE,
    stat DOUBLE,
    pvalue DOUBLE,
    padj DOUBLE,
    note VARCHAR,
    log2fc_shrunk DOUBLE
);

COMMENT ON TABLE de_results IS 'Differential expression as `rnaduck run` tested it: one row per comparison and gene.';
COMMENT ON COLUMN de_results.comparison IS 'variable:target:reference, as --compare takes it.';
COMMENT ON COLUMN de_results.design IS 'The formula that was fitted.';
COMMENT ON COLUMN de_results.method IS 'The method of de().';
COMMENT ON COLUMN de_results.gene_id IS 'The gene.';
COMMENT ON COLUMN de_results.gene_name IS 'Its name in the annotation.';
COMMENT ON COLUMN de_results.mean_count IS 'The mean normalised count of all fitted samples.';
COMMENT ON COLUMN de_results.log2fc IS 'log2 of the fold change, target over reference.';
COMMENT ON COLUMN de_results.log2fc_se IS 'The standard error of log2fc.';
COMMENT ON COLUMN de_results.stat IS 'The test statistic of the method.';
COMMENT ON COLUMN de_results.pvalue IS 'The two-sided p-value.';
COMMENT ON COLUMN de_results.padj IS 'The Benjamini-Hochberg adjusted p-value, over the genes with enough counts.';
COMMENT ON COLUMN de_results.note IS 'Why a statistic is NULL.';
COMMENT ON COLUMN de_results.log2fc_shrunk IS 'log2fc shrunk towards 0 where the counts say little: for ranking.';
