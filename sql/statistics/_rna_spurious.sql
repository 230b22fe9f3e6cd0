-- Calls one of the functions of rnaduck/spurious/tables.py on the samples of `sheet`, pooled. One row, as `_rna_apply`.
-- With an `obstacle`, the answer is empty.
-- Reads: _rna_apply
CREATE OR REPLACE TEMP MACRO _rna_spurious(request, fasta, unannotated, sheet, study, obstacle := NULL) AS TABLE
SELECT answer.texts, answer.numbers
FROM _rna_apply(
    'spurious',
    {
        'obstacle': obstacle::VARCHAR,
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
