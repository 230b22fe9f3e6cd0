"""BLAST's tabular output (-outfmt 6 or 7) as SAM, so that its hits take the same way as an aligner's."""

import re
import shutil
from collections.abc import Callable
from typing import BinaryIO

import duckdb

from rnaduck.catalog import script
from rnaduck.files import named_folder
from rnaduck.reads.bgzf import DamagedFileError
from rnaduck.reads.temp_space import explaining_full_disk

_NUMBER = rb"\t *[\d.]+(?:e[+-]?\d+)?"
_FIRST_HIT = re.compile(rb"(?:\xef\xbb\xbf)?(?:# T?BLAST[NPX] |[^\t\n@][^\t\n]*\t[^\t\n]+(?:%b){10}[\t\r\n])" % _NUMBER)


def is_blast(text: bytes) -> bool:
    return bool(_FIRST_HIT.match(text))


def write_as_sam(read_into: Callable[[memoryview], int], is_gzipped: bool, sam: BinaryIO) -> None:
    with explaining_full_disk(), named_folder() as folder:
        hits, lines = folder / ("hits.tsv" + ".gz" * is_gzipped), folder / "lines"
        with hits.open("wb") as file:
            buffer = memoryview(bytearray(1 << 20))
            while received := read_into(buffer):
                file.write(buffer[:received])
        # One thread, since this stands in for one reader among those that --threads allows.
        with duckdb.connect(config={"temp_directory": str(folder), "memory_limit": "1GB", "threads": 1}) as connection:
            try:
                connection.execute(script("steps/blast_as_sam"), {"path": str(hits)})
            except duckdb.Error as error:
                cause = "; ".join(line for line in str(error).splitlines()[:3] if line).replace(str(hits), "it")
                raise DamagedFileError(
                    f"it begins as BLAST's table of twelve columns, but is not one ({cause})"
                ) from None
            connection.execute(
                "COPY (SELECT line FROM lines ORDER BY place) TO ? (HEADER false, QUOTE '', DELIMITER '\x01')",
                [str(lines)],
            )
        with lines.open("rb") as file:
            shutil.copyfileobj(file, sam)
