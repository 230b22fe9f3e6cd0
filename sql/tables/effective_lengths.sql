-- Imported lengths that differ from sample to sample, as salmon's do with the mix of isoforms.
CREATE TABLE _rna.effective_lengths (sample_id VARCHAR NOT NULL, gene_key INTEGER NOT NULL, length DOUBLE NOT NULL);
