-- One row per mapped record, put together again from placements, their classes and their shapes.
-- Reads: contigs, placement_classes, placements, read_libraries, shapes
CREATE OR REPLACE VIEW _rna.records AS
WITH class_mates AS (
    SELECT library_key, class_id, found, 1 AS mate, flag1 AS flag, mapq1 AS mapq, nh1 AS nh, contig1 AS contig
    FROM _rna.placement_classes
    UNION ALL
    SELECT library_key, class_id, found, 2 AS mate, flag2 AS flag, mapq2 AS mapq, nh2 AS nh, contig2 AS contig
    FROM _rna.placement_classes
    WHERE flag2 & 4 = 0
),

measured_shapes AS (
    SELECT
        *,
        length(list_filter(operations, lambda op: op % 16 = 3)) AS intron_count,
        -- M, D, = and X
        coalesce(list_sum([op // 16 FOR op IN operations IF op % 16 IN (0, 2, 7, 8)]), 0)::INTEGER AS exonic_span
    FROM _rna.shapes
),

parts AS (
    SELECT
        p.library_key,
        p.class_id,
        l.sample_id,
        -- Reads are numbered within their library.
        l.replicate * 10000000000 + p.read_id AS read_id,
        m.flag,
        coalesce(c.chrom, c.name) AS chrom,
        p.start + if(m.mate = 1, 0, p.mate_offset) AS start,
        m.mapq,
        coalesce(m.nh, m.found, 1) AS nh,
        s.* EXCLUDE (library_key, shape_id, intron_count),
        list_slice(
            p.introns,
            if(m.mate = 1, 1, length(p.introns) - s.intron_count + 1),
            if(m.mate = 1, s.intron_count, length(p.introns))
        ) AS introns
    FROM _rna.placements AS p
    INNER JOIN class_mates AS m ON p.library_key = m.library_key AND p.class_id = m.class_id
    INNER JOIN measured_shapes AS s ON p.library_key = s.library_key AND if(m.mate = 1, p.shape1, p.shape2) = s.shape_id
    INNER JOIN _rna.contigs AS c ON m.library_key = c.library_key AND m.contig = c.contig
    INNER JOIN _rna.read_libraries AS l ON p.library_key = l.library_key
)

SELECT
    start + (greatest(exonic_span + coalesce(list_sum(introns), 0)::INTEGER, 1) - 1) AS stop,
    nullif(array_to_string([
        if(op % 16 = 3, introns[op // 16], op // 16)::VARCHAR || 'MIDNSHP=X'[op % 16 + 1] FOR op IN operations
    ], ''), '') AS cigar,
    * EXCLUDE (operations, exonic_span, introns)
FROM parts;
