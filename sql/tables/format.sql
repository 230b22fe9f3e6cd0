-- Marks a database as a study. One row: the version of the layout of its tables.
CREATE TABLE _rna.format (version INTEGER NOT NULL);
