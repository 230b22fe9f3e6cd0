-- The placements that the aligner missed, into or out of one locus: fragments placed in from_id but not in gene_id, of
-- which over 95% lies in the position map between the two.
-- One row per aligned block of the new placement. read_start is the base of the read, as sequenced and from 1, that
-- lies at `start`; on the strand '-' the read runs backwards from there. read_id is that of `alignments`.
-- With a FASTA, `differences` counts the bases at which the two loci differ: the mismatches that a flawless read gains.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO rescued_placements(
    gene,
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        { 'name': 'rescued_placements', 'gene': gene::VARCHAR },
        fasta, unannotated, sheet, study
    ) AS answer
)

SELECT
    unnest(answer.texts['sample_id']) AS sample_id,
    unnest(answer.numbers['read_id'])::BIGINT AS read_id,
    unnest(answer.numbers['mate'])::INTEGER AS mate,
    unnest(answer.texts['from_id']) AS from_id,
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.texts['chrom']) AS chrom,
    unnest(answer.numbers['start'])::INTEGER AS start,
    (unnest(answer.numbers['start']) + unnest(answer.numbers['length']) - 1)::INTEGER AS stop,
    if(unnest(answer.numbers['step']) > 0, '+', '-') AS strand,
    unnest(answer.numbers['read_start'])::INTEGER AS read_start,
    unnest(answer.numbers['differences'])::INTEGER AS differences
FROM _rna_found AS answer;

COMMENT ON MACRO TABLE rescued_placements IS  -- noqa: PRS
'One row per block of the placements that the position map adds, into or out of one locus.';
