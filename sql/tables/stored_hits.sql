-- The result of `_rna.hit_classes` for each library, under its own scoring rule.
CREATE TABLE _rna.hits (
    library_key INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    fragments BIGINT NOT NULL,
    gene_key INTEGER,
    contig INTEGER,
    distance DOUBLE NOT NULL
);
