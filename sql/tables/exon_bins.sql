-- One row per bin: a gene's exons, cut wherever one of them starts or stops. `place` counts from the left, from 1.
CREATE TABLE _rna.exon_bins (
    bin_key INTEGER NOT NULL,
    gene_key INTEGER NOT NULL,
    place INTEGER NOT NULL,
    chrom VARCHAR NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL
);
