-- What the tallies need to know: the classes that count, their gene, and the contig of each mapped mate, or -1.
-- Reads: placement_classes, and the table `assigned`
SELECT c.class_id, c.placements, a.gene_key, c.contig1, if(c.flag2 & 4 = 0, c.contig2, -1) AS contig2
FROM assigned AS a
INNER JOIN _rna.placement_classes AS c ON a.class_id = c.class_id
WHERE a.status = 'assigned';
