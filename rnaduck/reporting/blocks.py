"""Rows as the page carries them: in compressed blocks, each of which is opened only when it is needed."""

import base64
import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

GENES_PER_BLOCK = 200

_DIGITS = 4


class Blocks:
    def __init__(self) -> None:
        self.texts: list[str] = []

    def add(self, rows: pa.Table) -> int:
        """The number of a new block with these rows. `rowsOf` in blocks.js reads it."""
        columns = {name: _column(rows[name].combine_chunks()) for name in rows.column_names}
        text = json.dumps(columns, separators=(",", ":"), allow_nan=False)
        self.texts.append(base64.b64encode(igzip.compress(text.encode(), mtime=0)).decode())
        return len(self.texts) - 1

    def add_by_gene(self, rows: pa.Table, genes: pa.Array) -> int:
        """The number of the first of a series of blocks, which hold the rows of these genes in turn."""
        block = pc.index_in(rows["gene_id"], genes).to_numpy() // GENES_PER_BLOCK
        order = np.argsort(block, kind="stable")
        bounds = np.searchsorted(block[order], np.arange(1, -(-len(genes) // GENES_PER_BLOCK)))
        rows, first = rows.combine_chunks(), len(self.texts)
        for part in np.split(order, bounds):
            self.add(rows.take(part))
        return first


def _column(values: pa.Array) -> Any:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        coded = values.dictionary_encode(null_encoding="encode")
        return {"texts": coded.dictionary.to_pylist(), "codes": coded.indices.to_numpy().tolist()}
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return pa.array(_rounded(numbers), mask=~np.isfinite(numbers)).to_pylist()


def _rounded(numbers: Any) -> Any:
    """To a few significant digits, which compress well; but a whole part is kept whole."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(numbers))), 0, 308)
        return np.rint(numbers * scale) / scale
