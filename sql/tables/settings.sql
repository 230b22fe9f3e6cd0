-- What the study remembers between commands, such as the design of `run` and the annotation's checksum.
CREATE TABLE _rna.settings (name VARCHAR NOT NULL, value VARCHAR);
