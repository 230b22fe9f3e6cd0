-- How many records of each kind a library has. A record is unmatched if the annotation lacks its chromosome.
-- One row per library and contig on which records lie; the contig is NULL for those without a position.
-- Reads: contigs, placement_classes
CREATE OR REPLACE VIEW _rna.record_totals AS
WITH records AS (
    SELECT library_key, placements, flag1 AS flag, contig1 AS contig FROM _rna.placement_classes
    UNION ALL
    SELECT library_key, placements, flag2 AS flag, contig2 AS contig FROM _rna.placement_classes
    WHERE flag2 IS NOT NULL
)

SELECT
    r.library_key,
    c.name AS contig_name,
    sum(r.placements)::BIGINT AS records,
    sum(r.placements * (r.flag & 1))::BIGINT AS paired_records,
    sum(if(r.flag & 4 = 0, r.placements, 0))::BIGINT AS mapped_records,
    sum(if(r.flag & 256 > 0, r.placements, 0))::BIGINT AS secondary_records,
    sum(if(r.flag & 2048 > 0, r.placements, 0))::BIGINT AS supplementary_records,
    sum(if(r.flag & 4 = 0 AND c.chrom IS NULL, r.placements, 0))::BIGINT AS unmatched_records
FROM records AS r
LEFT JOIN _rna.contigs AS c ON r.library_key = c.library_key AND r.contig = c.contig
GROUP BY r.library_key, r.contig, c.name;
