-- The fragments that map once, in classes that touch the same zones. One row per class, mate and zone.
-- The strand is the mate's own, turned round for read 2: 1 or -1.
CREATE TABLE _rna.zone_touches (
    library_key INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    fragments BIGINT NOT NULL,
    zone_key INTEGER NOT NULL,
    mate INTEGER NOT NULL,
    strand INTEGER NOT NULL
);
