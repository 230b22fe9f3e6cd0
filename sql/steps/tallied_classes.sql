-- What the tallies need to know. Junctions are tallied for every fragment that passes the filters, as by
-- featureCounts -J; coverage and exon bins for those that count for a gene.
-- One row per such placement class, with the contig of each mapped mate.
-- Reads: placement_classes, and the table `assigned`
SELECT DISTINCT
    c.class_id,
    c.contig1,
    if(c.flag2 & 4 = 0, c.contig2, NULL) AS contig2,
    if(a.status = 'assigned', a.gene_key, NULL) AS gene_key
FROM assigned AS a
INNER JOIN _rna.placement_classes AS c ON a.class_id = c.class_id
WHERE a.status IN ('assigned', 'ambiguity', 'no_features');
