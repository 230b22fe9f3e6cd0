-- The fragments of `counts` that touch each exon bin. Zeros are left out.
CREATE TABLE _rna.bin_counts (sample_id VARCHAR NOT NULL, bin_key INTEGER NOT NULL, count BIGINT NOT NULL);
