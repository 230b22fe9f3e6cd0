-- The lines of a GTF file for the study's genes, transcripts and exons, in order. The study keeps no other features.
-- `_rna_loci` is a result of `spurious_genes`. Its spurious genes are left out, or with $mark get two attributes.
WITH _rna_features AS (
    SELECT
        g.gene_key,
        NULL::INTEGER AS transcript_key,
        'gene' AS feature,
        g.chrom,
        g.start,
        g.stop,
        g.strand,
        g.attributes
    FROM _rna.genes AS g
    UNION ALL
    SELECT t.gene_key, t.transcript_key, 'transcript' AS feature, t.chrom, t.start, t.stop, t.strand, t.attributes
    FROM _rna.transcripts AS t
    UNION ALL
    SELECT
        e.gene_key,
        e.transcript_key,
        'exon' AS feature,
        e.chrom,
        e.start,
        e.stop,
        e.strand,
        concat('exon_id=' || e.exon_id || chr(9), e.attributes) AS attributes
    FROM _rna.exons AS e
),

_rna_flagged AS MATERIALIZED (
    SELECT locus.gene_id, locus.assistant_id
    FROM _rna_loci AS locus
    WHERE locus.spurious
)

SELECT
    concat_ws(
        chr(9), f.chrom, 'rnaduck', f.feature, f.start, f.stop, '.', f.strand, '.',
        rtrim(regexp_replace(
            replace(concat(
                'gene_id=' || g.gene_id || chr(9),
                'transcript_id=' || t.transcript_id || chr(9),
                'gene_name=' || g.gene_name || chr(9),
                'gene_biotype=' || g.biotype || chr(9),
                'transcript_name=' || t.transcript_name || chr(9),
                'transcript_biotype=' || t.biotype || chr(9),
                f.attributes,
                if(flagged.gene_id IS NULL, NULL, 'spurious=true' || chr(9)),
                'assistant_id=' || flagged.assistant_id || chr(9)
            ), '"', ''''),
            '([^=\t]+)=([^\t]*)\t', '\1 "\2"; ', 'g'
        ))
    ) AS line
FROM _rna_features AS f
INNER JOIN _rna.genes AS g ON f.gene_key = g.gene_key
LEFT JOIN _rna.transcripts AS t ON f.transcript_key = t.transcript_key
LEFT JOIN _rna_flagged AS flagged ON g.gene_id = flagged.gene_id
WHERE f.chrom IS NOT NULL AND ($mark OR flagged.gene_id IS NULL)
ORDER BY
    g.chrom, g.start, f.gene_key, f.feature != 'gene', f.transcript_key, f.feature = 'exon', f.start, f.stop;
