"""The bridge from functions of arrays to functions of lists; `_rna_call.sql` is its other half."""

import importlib
import inspect
import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from .bridge import from_floats, to_floats
from .columns import from_numpy, from_texts, list_from_numpy
from .errors import InputError

# "module:name" of a function from arrays and keyword options to an array or a number. NULL is NaN.
# It is given `warn` if it has that parameter.
FUNCTIONS: dict[str, str] = {
    "nmf_oa": "degradation.over_approximation:nmf_oa",
    "p_adjust": "multiple_testing:p_adjust",
    "adjust_pvalues": "qvalues:adjust_pvalues",
    "qvalues": "qvalues:qvalues",
    "local_fdr": "qvalues:local_fdr",
    "null_share": "qvalues:null_share",
}


def call_on_lists(names: pa.Array, arguments: pa.Array, options: pa.Array, warn: Callable[[str], None]) -> pa.Array:
    """For each row the function's numbers, which are NULL if an argument is, or else why it refuses."""
    answers, refusals = [], []
    for name, lists, keywords in zip(names.to_pylist(), arguments, options.to_pylist(), strict=True):
        module, function = FUNCTIONS[name].split(":")
        answer, refusal = None, None
        if lists.is_valid and not lists.values.null_count:
            arrays = [to_floats(values.values) for values in lists.values]
            call = getattr(importlib.import_module(f".{module}", __package__), function)
            warns = {"warn": warn} if "warn" in inspect.signature(call).parameters else {}
            try:
                answer = np.ravel(call(*arrays, **json.loads(keywords or "{}"), **warns))
            except InputError as error:
                refusal = str(error)
        answers.append(answer)
        refusals.append(refusal)
    given = [np.empty(0) if answer is None else answer for answer in answers]
    numbers = list_from_numpy(np.array([len(answer) for answer in given]), from_floats(np.concatenate(given)))
    rows = from_numpy(np.arange(len(answers)), np.array([answer is not None for answer in answers]))
    return pa.StructArray.from_arrays([numbers.take(rows), from_texts(refusals)], ["numbers", "refusal"])
