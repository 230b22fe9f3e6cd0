-- `audit` for each comparison that `run` was asked for. One row per comparison and gene.
CREATE OR REPLACE TABLE findings (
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
    log2fc_shrunk DOUBLE,
    verdict VARCHAR NOT NULL,
    caveats VARCHAR,
    corrected_log2fc DOUBLE,
    corrected_padj DOUBLE,
    degradation_log2fc DOUBLE,
    stray_log2fc DOUBLE,
    shares_with VARCHAR,
    copy_of VARCHAR,
    causes VARCHAR[],
    unchecked VARCHAR
);

COMMENT ON TABLE findings IS 'The audited results of `rnaduck run`: one row per comparison and gene.';
COMMENT ON COLUMN findings.comparison IS 'variable:target:reference, as --compare takes it.';
COMMENT ON COLUMN findings.design IS 'The formula that was fitted.';
COMMENT ON COLUMN findings.method IS 'The method of de().';
COMMENT ON COLUMN findings.gene_id IS 'The gene.';
COMMENT ON COLUMN findings.gene_name IS 'Its name in the annotation.';
COMMENT ON COLUMN findings.mean_count IS 'The mean normalised count of all fitted samples.';
COMMENT ON COLUMN findings.log2fc IS 'log2 of the fold change of the plain counts, target over reference.';
COMMENT ON COLUMN findings.log2fc_se IS 'The standard error of log2fc.';
COMMENT ON COLUMN findings.stat IS 'The statistic of the plain test.';
COMMENT ON COLUMN findings.pvalue IS 'The two-sided p-value of the plain test.';
COMMENT ON COLUMN findings.padj IS 'The adjusted p-value of the plain test.';
COMMENT ON COLUMN findings.note IS 'Why a statistic of the plain test is NULL.';
COMMENT ON COLUMN findings.log2fc_shrunk IS 'log2fc shrunk towards 0 where the counts say little.';
COMMENT ON COLUMN findings.verdict IS
'holds; doubtful (called, but the evidence may mislead); hidden (found only after correction); or unchanged.';
COMMENT ON COLUMN findings.caveats IS 'What bears on the verdict, in sentences. NULL if nothing does.';
COMMENT ON COLUMN findings.corrected_log2fc IS 'The fold change once degradation and shared reads are allowed for.';
COMMENT ON COLUMN findings.corrected_padj IS 'The adjusted p-value of the part of it that stray reads cannot explain.';
COMMENT ON COLUMN findings.degradation_log2fc IS 'The fold change that degradation alone would give.';
COMMENT ON COLUMN findings.stray_log2fc IS 'The largest fold change that reads of other genes could give.';
COMMENT ON COLUMN findings.shares_with IS 'The id of the gene whose reads bear most on it, which the caveats name.';
COMMENT ON COLUMN findings.copy_of IS 'For a silent copy, the id of the gene that its reads come from.';
COMMENT ON COLUMN findings.causes IS 'What the caveats name: any of shared reads, degradation and silent copy.';
COMMENT ON COLUMN findings.unchecked IS 'What the input did not allow to be checked, and why. The same in every row.';
