-- One row per placement class, gene and strand of exons that share at least a base with a mate.
CREATE TABLE _rna.touches (
    library_key INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    gene_key INTEGER NOT NULL,
    -- 1 for plus, -1 for minus, 0 for none.
    exon_strand INTEGER NOT NULL,
    by_mate1 BOOLEAN NOT NULL,
    by_mate2 BOOLEAN NOT NULL,
    -- These two follow the overlap settings of `rnaduck count`. Without any they are true and 0.
    long_enough BOOLEAN NOT NULL,
    longer_overlaps INTEGER NOT NULL
);
