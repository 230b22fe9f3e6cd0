"""The contigs, laid end to end on one axis that starts at 0, and their bases."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam
from numpy.typing import NDArray

from rnaduck.errors import RnaduckError

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A base is its index here, so 3 - base is its complement.
LETTERS = np.frombuffer(b"ACGTN", np.uint8)
UNKNOWN = 4
_CODES = bytes(b"ACGT".index(byte) if byte in b"ACGT" else UNKNOWN for byte in bytes(range(256)).upper())
_MOST_MADE_BASES = 2**27
_LONGEST_CONTIG = 2**31 - 1
_LINE = 60


@dataclass(frozen=True)
class Genome:
    """The base at `position` is `bases[position & mask]`, so a large made-up genome repeats and takes little memory."""

    names: list[str]
    edges: Integers
    """Where each contig starts, then where the last one ends."""
    bases: NDArray[np.uint8]
    mask: int = -1

    def __post_init__(self) -> None:
        if np.diff(self.edges).max() > _LONGEST_CONTIG:
            raise RnaduckError(f"A contig is longer than the {_LONGEST_CONTIG:,} bases that BAM can address.")

    @property
    def repeats(self) -> bool:
        return self.mask != -1

    def locate(self, positions: Integers) -> tuple[Integers, Integers]:
        """The contig of each position, and the distance from its start."""
        contigs = np.searchsorted(self.edges, positions, "right") - 1
        return contigs, positions - self.edges[contigs]

    def write_fasta(self, path: Path) -> None:
        with path.open("wb") as file:
            for name, start, end in zip(self.names, self.edges, self.edges[1:], strict=False):
                text = LETTERS[self.bases[start:end]].tobytes()
                file.write(f">{name}\n".encode())
                file.writelines(text[at : at + _LINE] + b"\n" for at in range(0, len(text), _LINE))


def random_genome(lengths: dict[str, int], random: np.random.Generator) -> Genome:
    edges = np.cumsum([0, *lengths.values()])
    size = min(int(edges[-1]), _MOST_MADE_BASES)
    return Genome(list(lengths), edges, random.integers(0, 4, size, np.uint8), size - 1 if size < edges[-1] else -1)


def read_fasta(path: str | os.PathLike[str]) -> Genome:
    names, edges, bases = [], [0], bytearray()
    try:
        Path(path).open("rb").close()  # pysam can crash on a folder
        with pysam.FastxFile(os.fspath(path)) as file:
            for contig in file:
                if contig.sequence:
                    bases += contig.sequence.encode().translate(_CODES)
                    names.append(str(contig.name))
                    edges.append(len(bases))
    except (OSError, ValueError) as error:
        raise RnaduckError(f"Cannot read {path} as FASTA: {error}") from error
    if not names:
        raise RnaduckError(f"{path} holds no FASTA sequence.")
    if len(set(names)) < len(names):
        raise RnaduckError(f"{path} has two sequences of the same name.")
    return Genome(names, np.array(edges), np.frombuffer(bases, np.uint8))
