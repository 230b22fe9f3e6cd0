-- Calls one of the functions of rnaduck/spurious/tables.py on the samples of `sheet`, pooled. One row, as `_rna_apply`.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO _rna_spurious(request, fasta, unannotated, sheet, study) AS TABLE
SELECT answer.texts, answer.numbers
FROM _rna_apply(
    'spurious',
    {
        'session': _rna_session(),
        'database': coalesce(study, current_database()),
        'fasta': fasta::VARCHAR,
        'unannotated': unannotated::BOOLEAN,
        'request': request
    },
    NULL,
    sheet,
    study
) AS answer;
