-- The fragments that map once, by where their first aligned base lies: exon, intron or intergenic.
CREATE TABLE _rna.five_prime_regions (library_key INTEGER NOT NULL, region VARCHAR NOT NULL, fragments BIGINT NOT NULL);
