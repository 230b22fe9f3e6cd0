-- The depth at each hundredth of a transcript's length, summed over the transcripts.
CREATE TABLE _rna.body_depths (sample_id VARCHAR NOT NULL, percentile INTEGER NOT NULL, depth BIGINT NOT NULL);
