-- Runs of equal depth along a gene, a few dozen to a row. The first starts at `start`, each later one after the last.
CREATE TABLE _rna.coverage_runs (
    sample_id VARCHAR NOT NULL,
    gene_key INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stops INTEGER[] NOT NULL,
    depths INTEGER[] NOT NULL
);
