-- What each sample's fragments are, for `qc`. One row per sample that has reads. A figure is NULL, not 0, where the
-- input could not show it: without an rRNA gene, a mitochondrial contig, or any record flagged as a duplicate.
-- Reads: contigs, placement_facts, read_libraries, stored_genes, stored_statuses, stored_trapezoids
CREATE OR REPLACE VIEW _rna.library_makeup AS
WITH outcomes AS (
    SELECT
        library_key,
        sum(fragments) AS fragments,
        sum(if(status = 'assigned', fragments, 0)) AS assigned,
        sum(if(status = 'multi_mapping', fragments, 0)) AS multi_mapped,
        sum(if(status = 'unmapped', fragments, 0)) AS unmapped
    FROM _rna.statuses
    GROUP BY library_key
),

ribosomal_genes AS (
    SELECT gene_key FROM _rna.genes
    WHERE lower(biotype) IN ('rrna', 'mt_rrna', 'rrna_pseudogene', 'rrna_gene')
),

-- rRNA genes come in copies, so their reads map to several places and are missing from `counts`.
ribosomal AS (
    SELECT t.library_key, sum(t.centroid) AS fragments
    FROM _rna.trapezoids AS t
    SEMI JOIN ribosomal_genes AS g ON t.gene_key = g.gene_key
    GROUP BY t.library_key
),

-- The accessions are those of the human, mouse and rat mitochondria.
mitochondria AS (
    SELECT library_key, contig FROM _rna.contigs
    WHERE list_bool_or(list_transform([name, chrom], lambda spelling: regexp_full_match(
        lower(spelling), '(chr)?(m|mt|mito\w*|mtdna)|nc_(012920|005089|001665)\.\d+'
    )))
),

-- A fragment that maps to several places is judged by its primary one.
primaries AS (
    SELECT
        f.library_key,
        sum(f.placements) AS fragments,
        sum(f.placements) FILTER (f.duplicate) AS duplicates,
        sum(f.placements) FILTER (m.contig IS NOT NULL) AS mitochondrial
    FROM _rna.placement_facts AS f
    LEFT JOIN mitochondria AS m ON f.library_key = m.library_key AND f.contig = m.contig
    WHERE f.mapped_mates > 0 AND NOT f.secondary AND NOT f.supplementary
    GROUP BY f.library_key
)

SELECT
    l.sample_id,
    coalesce(sum(o.fragments), 0)::BIGINT AS fragments,
    sum(o.assigned) AS assigned,
    sum(o.multi_mapped) AS multi_mapped,
    sum(o.unmapped) AS unmapped,
    coalesce(sum(r.fragments), (SELECT max(0) FROM ribosomal_genes)) AS ribosomal,
    if(
        bool_or(l.library_key IN (SELECT m.library_key FROM mitochondria AS m)), coalesce(sum(p.mitochondrial), 0), NULL
    ) AS mitochondrial,
    sum(p.duplicates) / sum(p.fragments) FILTER (p.duplicates > 0) AS duplicate_share,
    if(min(l.strand) = max(l.strand), min(l.strand), 'mixed') AS strand
FROM _rna.read_libraries AS l
LEFT JOIN outcomes AS o ON l.library_key = o.library_key
LEFT JOIN ribosomal AS r ON l.library_key = r.library_key
LEFT JOIN primaries AS p ON l.library_key = p.library_key
GROUP BY l.sample_id;
