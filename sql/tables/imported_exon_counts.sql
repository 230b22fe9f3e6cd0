-- Counts of exons as imported, zeros too. Importing fractions makes `count` a DOUBLE.
CREATE TABLE _rna.imported_exon_counts (
    sample_id VARCHAR NOT NULL,
    gene_id VARCHAR NOT NULL,
    exon_id VARCHAR NOT NULL,
    count BIGINT NOT NULL
);
