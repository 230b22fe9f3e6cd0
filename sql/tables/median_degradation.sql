-- What `qc` shows of the table `degradation`, which `run` makes and a load may drop.
CREATE TABLE _rna.median_degradation (sample_id VARCHAR NOT NULL, di DOUBLE);
