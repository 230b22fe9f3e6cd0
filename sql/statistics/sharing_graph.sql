-- The loci that share fragments, with the 14 features of GeneScissors (Zhang et al. 2013), in the pooled samples.
-- One row per edge and direction: gene_id is the target, which is judged, and assistant_id the other end.
-- `shared` fragments are placed in both. `rescued` ones are placed in the target, and fit the assistant by the map.
-- An edge with none shared was found by sequence. nr is a share of the aligned fragments; mf the share of a locus's
-- fragments that fit the other; mr the share of its covered bases that do; cm its consistent mismatches there.
-- Reads: _rna_spurious
CREATE OR REPLACE TEMP MACRO sharing_graph(
    min_depth := NULL, min_mismatches := NULL, max_pvalue := NULL,
    fasta := NULL, unannotated := TRUE, sheet := NULL, study := NULL
) AS TABLE
WITH _rna_found AS MATERIALIZED (
    SELECT answer.texts, answer.numbers
    FROM _rna_spurious(
        {
            'name': 'sharing_graph',
            'min_depth': min_depth,
            'min_mismatches': min_mismatches,
            'max_pvalue': max_pvalue
        },
        fasta, unannotated, sheet, study
    ) AS answer
)

SELECT
    unnest(answer.texts['gene_id']) AS gene_id,
    unnest(answer.texts['assistant_id']) AS assistant_id,
    unnest(answer.numbers['component'])::INTEGER AS component,
    unnest(answer.numbers['decisive'])::BOOLEAN AS decisive,
    unnest(answer.numbers['shared'])::BIGINT AS shared,
    unnest(answer.numbers['rescued'])::BIGINT AS rescued,
    unnest(answer.numbers['single_exon_assistant'])::BOOLEAN AS single_exon_assistant,
    unnest(answer.numbers['single_exon_target'])::BOOLEAN AS single_exon_target,
    unnest(answer.numbers['nr_assistant']) AS nr_assistant,
    unnest(answer.numbers['nr_target']) AS nr_target,
    unnest(answer.numbers['nr_ratio']) AS nr_ratio,
    unnest(answer.numbers['mf_assistant']) AS mf_assistant,
    unnest(answer.numbers['mf_target']) AS mf_target,
    unnest(answer.numbers['mf_difference']) AS mf_difference,
    unnest(answer.numbers['mr_assistant']) AS mr_assistant,
    unnest(answer.numbers['mr_target']) AS mr_target,
    unnest(answer.numbers['mr_difference']) AS mr_difference,
    unnest(answer.numbers['cm_assistant'])::INTEGER AS cm_assistant,
    unnest(answer.numbers['cm_target'])::INTEGER AS cm_target,
    unnest(answer.numbers['cm_difference'])::INTEGER AS cm_difference,
    'No mismatches: ' || answer.texts['lack'][1] AS note
FROM _rna_found AS answer;

COMMENT ON MACRO TABLE sharing_graph IS  -- noqa: PRS
'One row per pair of loci that share fragments, both ways round, with its component and 14 features.';
