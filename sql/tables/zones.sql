-- A zone is a stretch of the genome that lies in the same gene bodies and gaps throughout (see steps/gene_regions.sql).
-- One row per zone and such region. The strand is the gene's: 1, -1, or 0 for none.
CREATE TABLE _rna.zones (
    zone_key INTEGER NOT NULL,
    gene_key INTEGER NOT NULL,
    strand INTEGER NOT NULL,
    in_body BOOLEAN NOT NULL
);
