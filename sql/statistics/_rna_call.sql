-- Calls a function of udfs/lists.py on lists of numbers, row by row. `options` is a struct of its keyword arguments.
CREATE OR REPLACE TEMP MACRO _rna_call(list_function, arguments, options) AS
list_transform(
    [_rna_lists(list_function, arguments::DOUBLE[][], to_json(options), _rna_session())],
    lambda answer: if(answer['refusal'] IS NULL, answer['numbers'], error(answer['refusal']))
)[1];
