-- The genes that the reads cannot tell apart. Two genes or groups are merged while more than `min_share` of the
-- smaller one's best hits, and at least `min_fragments`, are best hits of the other too.
-- One row per gene that is in a group with others.
-- Reads: _rna_groups, _rna_hits, _rna_stored
CREATE OR REPLACE TEMP MACRO gene_groups(min_share := 0.5, min_fragments := 10, hits := NULL, study := NULL) AS TABLE
WITH _rna_given_hits AS (SELECT * FROM _rna_hits(hits, study))  -- noqa: ST03

SELECT member.group_id, member.gene_id, gene.gene_name, member.genes
FROM _rna_groups('_rna_given_hits', min_share, min_fragments) AS member
LEFT JOIN _rna_stored('main.genes', 'gene_id, gene_name', study) AS gene ON member.gene_id = gene.gene_id
WHERE member.genes > 1
ORDER BY member.group_id, member.gene_id;

COMMENT ON MACRO TABLE gene_groups IS  -- noqa: PRS
'The genes that the reads cannot tell apart: group_id, gene_id, gene_name, and the number of genes in the group.';
