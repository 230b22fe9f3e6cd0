-- One row per gene. Keys count from 0, in order of first mention in the annotation or matrix.
CREATE TABLE _rna.genes (
    gene_key INTEGER NOT NULL,
    gene_id VARCHAR NOT NULL,
    gene_name VARCHAR,
    biotype VARCHAR,
    chrom VARCHAR,
    start INTEGER,
    stop INTEGER,
    strand VARCHAR,
    length BIGINT,
    attributes VARCHAR,
    -- False for a gene of the annotation that an imported matrix lacks: its count is unknown, not 0.
    is_counted BOOLEAN NOT NULL DEFAULT TRUE
);
