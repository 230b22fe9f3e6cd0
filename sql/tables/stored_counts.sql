-- Counts under the default rules, or as imported. Zeros are left out. Importing fractions makes `count` a DOUBLE.
CREATE TABLE _rna.counts (sample_id VARCHAR NOT NULL, gene_key INTEGER NOT NULL, count BIGINT NOT NULL);
