-- Which bases of a locus are which bases of a linked one: the majority of their shared fragments' votes.
-- One row per edge, direction and run without a gap. With orientation -1, `start` is assistant_stop and the bases are
-- complementary.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO position_map(
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        { 'name': 'position_map' },
        fasta, unannotated, sheet, study
    ) AS answer
),

_rna_runs AS (
    SELECT
        unnest(answer.texts['gene_id']) AS gene_id,
        unnest(answer.texts['assistant_id']) AS assistant_id,
        unnest(answer.texts['chrom']) AS chrom,
        unnest(answer.numbers['start'])::INTEGER AS start,
        unnest(answer.numbers['length'])::INTEGER AS length,
        unnest(answer.texts['assistant_chrom']) AS assistant_chrom,
        unnest(answer.numbers['image'])::INTEGER AS image,
        unnest(answer.numbers['orientation'])::INTEGER AS orientation
    FROM _rna_found AS answer
)

SELECT
    run.gene_id,
    run.assistant_id,
    run.chrom,
    run.start,
    run.start + run.length - 1 AS stop,
    run.assistant_chrom,
    if(run.orientation > 0, run.image, run.image - run.length + 1) AS assistant_start,
    if(run.orientation > 0, run.image + run.length - 1, run.image) AS assistant_stop,
    run.orientation
FROM _rna_runs AS run;

COMMENT ON MACRO TABLE position_map IS  -- noqa: PRS
'One row per run of bases that two linked loci have in common, with its place in each.';
