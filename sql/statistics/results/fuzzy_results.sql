-- `fuzzy_de` for each comparison that `run` was asked for. One row per comparison and gene.
CREATE OR REPLACE TABLE fuzzy_results (
    comparison VARCHAR NOT NULL,
    design VARCHAR NOT NULL,
    method VARCHAR NOT NULL,
    gene_id VARCHAR NOT NULL,
    gene_name VARCHAR,
    log2fc DOUBLE,
    under DOUBLE,
    same DOUBLE,
    "over" DOUBLE,
    rank BIGINT,
    target_trapezoid DOUBLE[],
    reference_trapezoid DOUBLE[],
    target_centroid DOUBLE,
    reference_centroid DOUBLE,
    mean_log2 DOUBLE,
    fuzzy_log2fc DOUBLE[],
    hyperbola STRUCT(a DOUBLE, b DOUBLE, c DOUBLE)
);

COMMENT ON TABLE fuzzy_results IS 'Fuzzy differential expression from `rnaduck run`: one row per comparison and gene.';
COMMENT ON COLUMN fuzzy_results.comparison IS 'variable:target:reference, as --compare takes it.';
COMMENT ON COLUMN fuzzy_results.design IS 'The variable alone: the method compares two groups.';
COMMENT ON COLUMN fuzzy_results.method IS 'fuzzy.';
COMMENT ON COLUMN fuzzy_results.gene_id IS 'The gene.';
COMMENT ON COLUMN fuzzy_results.gene_name IS 'Its name in the annotation.';
COMMENT ON COLUMN fuzzy_results.log2fc IS 'log2 of the ratio of the centroids, with 1 added to each.';
COMMENT ON COLUMN fuzzy_results.under IS 'How possible it is that the gene is lower in the target, from 0 to 1.';
COMMENT ON COLUMN fuzzy_results.same IS 'How possible it is that it does not change.';
COMMENT ON COLUMN fuzzy_results."over" IS 'How possible it is that it is higher in the target.';
COMMENT ON COLUMN fuzzy_results.rank IS '1 for the gene with the lowest same.';
COMMENT ON COLUMN fuzzy_results.target_trapezoid IS 'The four normalised counts that cover the target''s samples.';
COMMENT ON COLUMN fuzzy_results.reference_trapezoid IS 'The same for the reference.';
COMMENT ON COLUMN fuzzy_results.target_centroid IS 'The mean normalised centroid of the target''s samples.';
COMMENT ON COLUMN fuzzy_results.reference_centroid IS 'The same for the reference.';
COMMENT ON COLUMN fuzzy_results.mean_log2 IS 'The mean of both sides'' log2(centroid + 1).';
COMMENT ON COLUMN fuzzy_results.fuzzy_log2fc IS 'The trapezoid of log2 fold changes that the reads allow.';
COMMENT ON COLUMN fuzzy_results.hyperbola IS 'Ordinary variation is a log2fc within c + a / (mean_log2 + b) of 0.';
