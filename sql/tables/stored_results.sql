-- The tables of results that `run` made. They are dropped when what they were computed from changes.
CREATE TABLE _rna.stored_results (name VARCHAR NOT NULL);
