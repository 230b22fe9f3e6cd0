"""The bridge from functions of arrays to functions of lists; `_rna_call.sql` is its other half."""

import importlib
import inspect
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from .bridge import from_floats, to_floats
from .columns import from_numpy, from_texts, list_from_numpy, to_numpy
from .errors import InputError
from .experiment import Floats
from .threads import cancelled, parallel_map

# "module:name" of a function from arrays and keyword options to an array or a number. NULL is NaN.
# It is given `warn` if it has that parameter.
FUNCTIONS: dict[str, str] = {
    "nmf_oa": "degradation.over_approximation:nmf_oa",
    "p_adjust": "multiple_testing:p_adjust",
    "adjust_pvalues": "qvalues:adjust_pvalues",
    "qvalues": "qvalues:qvalues",
    "local_fdr": "qvalues:local_fdr",
    "null_share": "qvalues:null_share",
    "em_counts": "abundance:em_counts",
    "log_variances": "ambiguity:log_variances",
    "merge_genes": "ambiguity:merge_genes",
    "fit_hyperbola": "fuzzy:fit_hyperbola",
}
# The same for functions from a matrix, with one row for each row of the query, to another such matrix.
ROW_FUNCTIONS: dict[str, str] = {
    "possibilities": "fuzzy:possibilities",
    "wald_pvalues": "ambiguity:wald_pvalues",
    "remainder_pvalues": "ambiguity:remainder_pvalues",
}
# These release the GIL and take long, so a batch's rows are computed on all cores.
_SIDE_BY_SIDE = {"em_counts"}


def _find(name: str) -> Any:
    module, function = name.split(":")
    return getattr(importlib.import_module(f".{module}", __package__), function)


def call_on_lists(names: pa.Array, arguments: pa.Array, options: pa.Array, warn: Callable[[str], None]) -> pa.Array:
    """For each row the function's numbers, which are NULL if an argument is, or else why it refuses."""
    flag = cancelled.get()

    def call_one(row: tuple[str, pa.ListScalar, str | None]) -> tuple[Floats | None, str | None]:
        name, lists, keywords = row
        if flag and flag.is_set():
            raise InterruptedError("The query was cancelled.")
        if not lists.is_valid or lists.values.null_count:
            return None, None
        arrays, call = [to_floats(values.values) for values in lists.values], _find(FUNCTIONS[name])
        warns = {"warn": warn} if "warn" in inspect.signature(call).parameters else {}
        try:
            return np.ravel(call(*arrays, **json.loads(keywords or "{}"), **warns)), None
        except InputError as error:
            return None, str(error)

    calls = list(zip(names.to_pylist(), arguments, options.to_pylist(), strict=True))
    answers, refusals = zip(*(parallel_map if calls[0][0] in _SIDE_BY_SIDE else map)(call_one, calls), strict=True)
    given = [np.empty(0) if answer is None else answer for answer in answers]
    numbers = list_from_numpy(np.array([len(answer) for answer in given]), from_floats(np.concatenate(given)))
    rows = from_numpy(np.arange(len(answers)), np.array([answer is not None for answer in answers]))
    return pa.StructArray.from_arrays([numbers.take(rows), from_texts(refusals)], ["numbers", "refusal"])


def call_on_rows(names: pa.Array, rows: pa.Array) -> pa.Array:
    """One call for a whole batch of lists of one length. A list that is or holds a NULL gives NULL."""
    rows = pa.concat_arrays(rows.chunks) if isinstance(rows, pa.ChunkedArray) else rows
    given = np.flatnonzero(to_numpy(rows.value_lengths()))
    matrix = to_floats(rows.flatten()).reshape(len(given), -1 if len(given) else 1)
    whole = ~np.isnan(matrix).any(axis=1)
    answer, refusal = np.empty((0, 0)), None
    if whole.any():
        try:
            answer = _find(ROW_FUNCTIONS[names[0].as_py()])(matrix[whole])
        except InputError as error:
            refusal = str(error)
    places = np.full(len(rows), -1)
    places[given[whole][: len(answer)]] = np.arange(len(answer))
    numbers = list_from_numpy(np.full(len(answer), answer.shape[1]), from_floats(answer.ravel()))
    columns = [numbers.take(from_numpy(places, places >= 0)), from_texts([refusal] * len(rows))]
    return pa.StructArray.from_arrays(columns, ["numbers", "refusal"])
