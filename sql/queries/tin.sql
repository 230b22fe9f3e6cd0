-- The transcript integrity number (Wang et al. 2016): the percentage of a transcript that is evenly covered by the
-- fragments in `counts`. As in RSeQC it is 0 where reads start at 10 places or fewer; leave those out of a summary.
-- One row per sample and transcript. Exons that name no transcript stand for one of their gene, with a NULL id.
-- Reads: attached_studies, transcript_integrity
CREATE OR REPLACE MACRO tin(study := NULL) AS TABLE
SELECT t.*
FROM query_table(if(
    (json_serialize_plan(
        'DESCRIBE FROM "' || replace(coalesce(study, current_database()), '"', '""') || '"._rna.format'
    ) ->> 'error') = 'false',
    _rna_study(study) || '._rna.transcript_integrity',
    error(format(
        'TIN needs a study with reads, and ''{}'' is not one. Name an attached study with study := ''name''.',
        coalesce(study, current_database())
    ))
)) AS t
WHERE (
    SELECT if(study IS NULL AND v.studies > 1, error(v.refusal), TRUE)
    FROM query_table(_rna_study(study) || '._rna.attached_studies') AS v
);

COMMENT ON MACRO TABLE tin IS -- noqa: PRS
'One row per sample and transcript: tin, its integrity number from 0 to 100. It is 0 where there are too few reads.';
