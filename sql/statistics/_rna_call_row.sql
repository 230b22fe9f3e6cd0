-- Calls a function of udfs/lists.py on one short list of numbers in each row, a batch of rows at a time.
CREATE OR REPLACE TEMP MACRO _rna_call_row(row_function, numbers) AS
list_transform(
    [_rna_rows(row_function, numbers::DOUBLE[])],
    lambda answer: if(answer['refusal'] IS NULL, answer['numbers'], error(answer['refusal']))
)[1];
