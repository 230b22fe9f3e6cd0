-- One row per contig in a library's header.
CREATE TABLE _rna.contigs (
    library_key INTEGER NOT NULL,
    contig INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    length BIGINT NOT NULL,
    -- Its name in the annotation; NULL if that has no such chromosome.
    chrom VARCHAR
);
