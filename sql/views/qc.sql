-- The quality figures of each sample, excluded ones too. One row per sample. Its libraries are added up.
-- What the input cannot show is NULL: nearly all for imported counts, and what needs a genome for a transcriptome.
-- Reads: body_depths, fragment_places, integrity, library_makeup, median_degradation, read_libraries, samples
-- Reads: stored_counts, stored_fragment_lengths
CREATE OR REPLACE VIEW qc AS
WITH detected AS (
    SELECT sample_id, count(*) FILTER (count > 0) AS genes FROM _rna.counts
    GROUP BY sample_id
),

places AS (
    SELECT
        sample_id,
        max(share) FILTER (region = 'intron') AS intronic_share,
        max(share) FILTER (region = 'intergenic') AS intergenic_share
    FROM _rna.fragment_places
    GROUP BY sample_id
),

pair_lengths AS (
    SELECT
        l.sample_id,
        f.length,
        sum(f.fragments) OVER (PARTITION BY l.sample_id ORDER BY f.length)
        / sum(f.fragments) OVER (PARTITION BY l.sample_id) AS share_up_to
    FROM _rna.fragment_lengths AS f
    INNER JOIN _rna.read_libraries AS l ON f.library_key = l.library_key
    WHERE f.paired
),

inserts AS (
    SELECT sample_id, min(length) AS insert_size FROM pair_lengths
    WHERE share_up_to >= 0.5
    GROUP BY sample_id
),

ends AS (
    SELECT sample_id, sum(depth) FILTER (percentile > 80) / nullif(sum(depth) FILTER (percentile <= 20), 0) AS bias
    FROM _rna.body_depths
    GROUP BY sample_id
),

tins AS (
    SELECT sample_id, median(tin) AS median_tin FROM _rna.integrity
    WHERE tin > 0
    GROUP BY sample_id
)

SELECT
    s.sample_id,
    m.fragments,
    coalesce(g.genes, if(m.sample_id IS NULL, NULL, 0)) AS genes_detected,
    m.assigned / nullif(m.fragments, 0) AS assigned_share,
    p.intronic_share,
    p.intergenic_share,
    m.ribosomal / nullif(m.fragments, 0) AS rrna_share,
    m.mitochondrial / nullif(m.fragments, 0) AS mitochondrial_share,
    m.duplicate_share,
    m.multi_mapped / nullif(m.fragments, 0) AS multi_mapped_share,
    m.unmapped / nullif(m.fragments, 0) AS unmapped_share,
    m.strand,
    i.insert_size,
    e.bias AS three_prime_bias,
    t.median_tin,
    d.di AS median_di
FROM samples AS s
LEFT JOIN _rna.library_makeup AS m ON s.sample_id = m.sample_id
LEFT JOIN detected AS g ON s.sample_id = g.sample_id
LEFT JOIN places AS p ON s.sample_id = p.sample_id
LEFT JOIN inserts AS i ON s.sample_id = i.sample_id
LEFT JOIN ends AS e ON s.sample_id = e.sample_id
LEFT JOIN tins AS t ON s.sample_id = t.sample_id
LEFT JOIN _rna.median_degradation AS d ON s.sample_id = d.sample_id
ORDER BY s.sample_id;

COMMENT ON VIEW qc IS 'One row per sample: its quality figures. NULL where the input cannot show one.';
COMMENT ON COLUMN qc.sample_id IS 'The sample''s name.';
COMMENT ON COLUMN qc.fragments IS 'Reads or pairs in its files, unmapped ones too. The shares are of these.';
COMMENT ON COLUMN qc.genes_detected IS 'Genes with a count above 0.';
COMMENT ON COLUMN qc.assigned_share IS 'The share that is in counts.';
COMMENT ON COLUMN qc.intronic_share IS 'The share that maps once and starts in a gene, but in no exon.';
COMMENT ON COLUMN qc.intergenic_share IS 'The share that maps once and starts in no gene.';
COMMENT ON COLUMN qc.rrna_share IS
'The share from rRNA genes, with multi-mapped fragments divided among their best hits. NULL without such genes.';
COMMENT ON COLUMN qc.mitochondrial_share IS
'The share whose primary alignment is mitochondrial. NULL if the reference has no such contig.';
COMMENT ON COLUMN qc.duplicate_share IS
'The share of the mapped fragments that is flagged as duplicate, in the files that flag any. NULL if none does.';
COMMENT ON COLUMN qc.multi_mapped_share IS
'The share that maps to several places; on a transcriptome, to several genes.';
COMMENT ON COLUMN qc.unmapped_share IS 'The share that is unmapped. Aligners may leave those out of the file.';
COMMENT ON COLUMN qc.strand IS
'The strand that it is counted on: none, forward, reverse, or mixed if its files differ.';
COMMENT ON COLUMN qc.insert_size IS 'The median length of its pairs in fragment_lengths.';
COMMENT ON COLUMN qc.three_prime_bias IS 'The depth in the 3'' fifth of gene_body_coverage over that in the 5'' fifth.';
COMMENT ON COLUMN qc.median_tin IS 'The median of tin() over the transcripts with enough reads.';
COMMENT ON COLUMN qc.median_di IS
'The median degradation index of its genes. NULL until `rnaduck run` has estimated it.';
