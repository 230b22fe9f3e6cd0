-- One row per page: a stretch of `placements`, of whole reads, that uses these shapes and no others.
CREATE TABLE _rna.pages (library_key INTEGER NOT NULL, first_shape INTEGER NOT NULL, last_shape INTEGER NOT NULL);
