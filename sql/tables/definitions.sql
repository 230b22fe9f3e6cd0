-- The views and macros in `main` that rnaduck made, each with the `mark` of steps/stored_objects.sql.
-- What is not here, or has another mark, is the user's, and no upgrade touches it.
CREATE TABLE _rna.definitions (name VARCHAR NOT NULL, mark VARCHAR NOT NULL);
