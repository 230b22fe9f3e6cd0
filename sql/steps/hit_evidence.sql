-- What tells which of a read's placements an aligner reported. One row.
-- Reads: placement_facts, and the table `multiread_hits`
SELECT
    sum(placements) AS placements,
    sum(if(places > 1, placements, 0)) AS multi_mapped,
    (SELECT sum(if(h.is_missing, h.fragments, 0)) FROM multiread_hits AS h) AS lacking_placements,
    (SELECT count(if(h.distance > 0, 1, NULL)) FROM multiread_hits AS h) AS worse_hits
FROM _rna.placement_facts
WHERE mapped_mates > 0
