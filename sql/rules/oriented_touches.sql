-- Whether each mate reads an exon in its sense (1) or against it (-1). An exon without a strand is 0, and a mate
-- that does not touch it NULL. A mate's strand is its own, turned round for read 2.
-- One row per placement class, gene and exon strand.
-- Reads: placement_classes, touches
CREATE OR REPLACE VIEW _rna.oriented_touches AS
SELECT
    t.library_key,
    t.class_id,
    t.gene_key,
    t.long_enough,
    t.longer_overlaps,
    CASE WHEN t.by_mate1 THEN t.exon_strand * if(c.flag1 & 144 IN (16, 128), -1, 1) END AS sense1,
    CASE WHEN t.by_mate2 THEN t.exon_strand * if(c.flag2 & 144 IN (16, 128), -1, 1) END AS sense2
FROM _rna.touches AS t
INNER JOIN _rna.placement_classes AS c ON t.library_key = c.library_key AND t.class_id = c.class_id;
