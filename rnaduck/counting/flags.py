"""featureCounts' flags, and what each means to the pass (geometry) or to the rules (SQL)."""

from dataclasses import dataclass

import numpy as np

from rnaduck.errors import RnaduckError
from rnaduck.reads.classes import ANTISENSE, SENSE, Geometry

STRANDS = ("none", "forward", "reverse")  # -s 0, 1 and 2
_MEASURED = {"none": SENSE | ANTISENSE, "forward": SENSE, "reverse": ANTISENSE}


@dataclass(frozen=True)
class Flags:
    format: str | None = None  # -F
    feature_type: str | None = None  # -t
    gene_attribute: str | None = None  # -g
    extra_attributes: str = ""  # --extraAttributes
    by_feature: bool = False  # -f
    strand: str = "0"  # -s: one for all files, or one for each, with commas between
    paired: bool = False  # -p
    count_pairs: bool = False  # --countReadPairs
    all_genes: bool = False  # -O
    multi: bool = False  # -M
    fraction: bool = False  # --fraction
    primary_only: bool = False  # --primary
    min_mapq: int = 0  # -Q
    both_ends: bool = False  # -B
    no_chimeras: bool = False  # -C
    check_length: bool = False  # -P
    shortest_fragment: int = 50  # -d
    longest_fragment: int = 600  # -D
    ignore_duplicates: bool = False  # --ignoreDup
    min_overlap: int = 1  # --minOverlap
    min_fraction: float = 0.0  # --fracOverlap
    largest_overlap: bool = False  # --largestOverlap
    read_end: int = 0  # --read2pos
    split_only: bool = False  # --splitOnly
    non_split_only: bool = False  # --nonSplitOnly
    junctions: bool = False  # -J

    def __post_init__(self) -> None:
        for is_wrong, message in (
            (not 0 <= self.min_mapq <= 255, "-Q must be between 0 and 255."),
            (self.check_length and not self.both_ends, "-P needs -B."),
            (self.split_only and self.non_split_only, "--splitOnly and --nonSplitOnly exclude each other."),
            (self.read_end not in (0, 3, 5), "--read2pos must be 5 or 3."),
            (not 0 <= self.min_fraction <= 1, "--fracOverlap must be between 0 and 1."),
            (abs(self.min_overlap) >= 2**31, "--minOverlap is longer than any chromosome."),
            (max(abs(self.shortest_fragment), abs(self.longest_fragment)) > 2**62, "-d or -D is too large."),
            (self.check_length and self.shortest_fragment > self.longest_fragment, "-d must not be above -D."),
        ):
            if is_wrong:
                raise RnaduckError(message)

    @property
    def joins_mates(self) -> bool:
        """Without -p, the flags for pairs do nothing."""
        return self.paired and self.count_pairs

    def strands(self, file_count: int) -> list[str]:
        given = str(self.strand).replace(" ", "").split(",")
        if not set(given) <= {"0", "1", "2"} or len(given) not in (1, file_count):
            raise RnaduckError(
                f"-s must be 0, 1 or 2, once or for each of the {file_count} files; not '{self.strand}'."
            )
        return [STRANDS[int(number)] for number in given] * (file_count // len(given))

    def geometry(self, strand: str) -> Geometry:
        # featureCounts keeps the fraction in single precision, so 80 of 100 bases fall just short of its 0.8.
        fraction = float(np.float32(self.min_fraction))
        measures = Geometry(self.read_end, self.min_overlap, fraction, self.largest_overlap)
        measures = measures._replace(measured=_MEASURED[strand])
        if not self.check_length:
            return measures
        return measures._replace(shortest_fragment=self.shortest_fragment, longest_fragment=self.longest_fragment)

    def rules(self) -> str:
        """The arguments of `_rna.assignments`."""
        arguments = {
            "min_mapq": int(self.min_mapq),
            "multi": bool(self.multi),
            "primary_only": bool(self.primary_only),
            "all_genes": bool(self.all_genes),
            "fraction": bool(self.fraction),
            "vote": not (self.all_genes or self.largest_overlap),
            "duplicates": not self.ignore_duplicates,
            "singletons": not (self.both_ends and self.paired),
            "chimeras": not (self.no_chimeras and self.joins_mates),
            "check_length": bool(self.check_length and self.joins_mates),
            "spliced": True if self.split_only else False if self.non_split_only else "NULL",
            "mates_apart": not self.joins_mates,
        }
        return ", ".join(f"{name} := {value}" for name, value in arguments.items())
