"""What to simulate, and the random streams that the seed stands for."""

import os
import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rnaduck.errors import RnaduckError

_LIMITS = {
    "seed": (0, 2**64),
    "genes": (1, 200_000),
    "samples": (1, 10_000),
    "fragments": (1, 2_000_000_000),
    "read_length": (20, 10_000),
    "fragment_length": (20, 100_000),
    "changed": (0, 1),
    "log2_fold_change": (0, 20),
    "dispersion": (0, 10),
    "skew": (0, 4),
    "multimapped": (0, 0.5),
    "families": (1, 100_000),
    "identity": (0.5, 1),
    "intronic": (0, 0.4),
    "intergenic": (0, 0.4),
}
_CHOICES = {
    "strand": ("none", "forward", "reverse"),
    "format": ("bam", "fastq"),
    "degradation": ("I", "II", "III", "IV"),
    "decay": ("lognormal", "exponential", "linear"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides the simulated bytes. docs/simulator.md explains each setting."""

    seed: int = 1
    annotation: str | os.PathLike[str] | None = None
    fasta: str | os.PathLike[str] | None = None
    genes: int = 400
    samples: int = 6
    fragments: int = 30_000
    changed: float = 0.1
    log2_fold_change: tuple[float, float] = (1.0, 3.0)
    dispersion: float = 0.03
    skew: float = 1.0
    multimapped: float = 0.15
    families: int | None = None
    identity: tuple[float, float] = (0.99, 1.0)
    intronic: float = 0.15
    intergenic: float = 0.05
    degradation: Literal["I", "II", "III", "IV"] | None = None
    decay: Literal["lognormal", "exponential", "linear"] = "lognormal"
    read_length: int = 100
    fragment_length: int | None = None
    paired: bool = True
    strand: Literal["none", "forward", "reverse"] = "reverse"
    format: Literal["bam", "fastq"] = "bam"
    sort: bool = True
    origins: bool = True

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not all(least <= number <= most for number in np.ravel(value)):
                raise RnaduckError(f"{name} must be from {least:,} to {most:,}, not {value}.")
        for name in ("seed", "genes", "samples", "fragments", "read_length"):
            if not isinstance(getattr(self, name), int | np.integer):
                raise RnaduckError(f"{name} must be an integer, not {getattr(self, name)!r}.")
        for name in ("log2_fold_change", "identity"):
            value = getattr(self, name)
            if np.shape(value) != (2,) or value[0] > value[1]:
                raise RnaduckError(f"{name} must be two numbers, the lower one first, not {value}.")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices and (name, self.degradation) != ("degradation", None):
                raise RnaduckError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        if self.fasta is not None and self.families:
            raise RnaduckError("Families are added to made-up bases only. Give either families or a FASTA file.")
        if self.fasta is not None and self.annotation is None:
            raise RnaduckError("A FASTA file does not say where its genes are. Give its annotation too.")

    @property
    def mates(self) -> int:
        return 2 if self.paired else 1

    @property
    def mean_fragment_length(self) -> int:
        return self.fragment_length or 2 * self.read_length + 50

    def random(self, purpose: str, index: int = 0) -> np.random.Generator:
        """A stream for each purpose, so that no step depends on what other steps or threads have drawn."""
        return np.random.default_rng([zlib.crc32(purpose.encode()), index, self.seed])
