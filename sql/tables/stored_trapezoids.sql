-- The result of `_rna.fuzzy_counts` for each library, kept because it takes a moment for each.
CREATE TABLE _rna.trapezoids (
    library_key INTEGER NOT NULL,
    gene_key INTEGER NOT NULL,
    a BIGINT NOT NULL,
    b BIGINT NOT NULL,
    c BIGINT NOT NULL,
    d BIGINT NOT NULL,
    centroid DOUBLE NOT NULL
);
