-- One row per exon of a transcript, in the annotation's order.
CREATE TABLE _rna.exons (
    gene_key INTEGER NOT NULL,
    transcript_key INTEGER,
    chrom VARCHAR NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    strand VARCHAR NOT NULL,
    exon_id VARCHAR,
    attributes VARCHAR
);
