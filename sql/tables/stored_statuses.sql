-- The result of `_rna.status_totals` for each library, under the default rules.
CREATE TABLE _rna.statuses (
    library_key INTEGER NOT NULL,
    status VARCHAR NOT NULL,
    fragments BIGINT NOT NULL,
    placements BIGINT NOT NULL,
    records BIGINT NOT NULL
);
