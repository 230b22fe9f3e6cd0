-- Samples that stay in the tables but out of every fit.
CREATE TABLE _rna.excluded_samples (sample_id VARCHAR NOT NULL);
