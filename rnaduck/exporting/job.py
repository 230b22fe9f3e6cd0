"""What every kind of export is given: the study, and a safe way to its output."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rnaduck.database import Connection
from rnaduck.errors import RnaduckError
from rnaduck.files import Drafts
from rnaduck.overwriting import protect_inputs
from rnaduck.udfs.errors import listing

Samples = str | Sequence[str]

# Each format's endings. The first is the one to suggest.
ENDINGS = {
    "tsv": ("tsv", "txt", "tab"),
    "csv": ("csv",),
    "parquet": ("parquet", "pq"),
    "xlsx": ("xlsx",),
    "h5ad": ("h5ad",),
    "bedgraph": ("bedgraph", "bg", "bdg"),
    "bigwig": ("bw", "bigwig"),
}
_COMPRESSED_ALREADY = ("parquet", "xlsx", "h5ad", "bigwig")


@dataclass
class Job:
    connection: Connection
    what: str
    output: Path | None  # None is standard output
    asked_format: str | None
    verbatim: bool
    _drafts: Drafts
    written: list[Path] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.what.lower()

    @property
    def is_gzipped(self) -> bool:
        return self.output is not None and self.output.suffix.lower() == ".gz"

    @property
    def format(self) -> str | None:
        """As asked for, or else as the output's ending says."""
        if self.asked_format or not self.output:
            return self.asked_format and self.asked_format.lower()
        ending = self.output.name.lower().removesuffix(".gz").rpartition(".")[2]
        return next((name for name, endings in ENDINGS.items() if ending in endings), None)

    def choose_format(self, *formats: str) -> str:
        """One of these. The first will do for standard output, and for any file if it is the only one."""
        chosen = self.format or (formats[0] if self.output is None or len(formats) == 1 else None)
        if chosen not in formats:
            problem = f"{self.what} cannot be written as {chosen}" if chosen else f"{self.output} names no format"
            endings = ", ".join(f".{ENDINGS[name][0]}" for name in formats)
            raise RnaduckError(f"{problem}. End the file's name in one of {endings}, or give --format.")
        if self.is_gzipped and chosen in _COMPRESSED_ALREADY:
            raise RnaduckError(f"{chosen} has its own compression. Drop .gz from {self.output}.")
        return chosen

    def draft(self, target: Path | None = None) -> Path:
        """A path to write to. It becomes `target`, or else the output, once the whole export has succeeded."""
        if target := target or self.output:
            protect_inputs(self.connection, target)
            self.written.append(target)
        return self._drafts.add(target)

    def samples(self, chosen: Samples = ()) -> list[str]:
        """The chosen samples, or else all in the order of the table `samples`."""
        known = [name for (name,) in self.connection.execute("SELECT sample_id FROM main.samples").fetchall()]
        if not known:
            raise RnaduckError("The study has no samples. `rnaduck load` adds them.")
        names = list(dict.fromkeys([chosen] if isinstance(chosen, str) else chosen))
        if unknown := [name for name in names if name not in known]:
            raise RnaduckError(f"The study has no sample {listing(unknown)}. Its samples are {listing(known)}.")
        return names or known
