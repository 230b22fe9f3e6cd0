"""bedGraph and bigWig: a sample's depth along the genome, for browsers. Both count from 0, and leave out the end."""

import contextlib
import itertools
import re
from collections import Counter
from pathlib import Path

import pyarrow as pa

from rnaduck.database import value_of
from rnaduck.errors import RnaduckError
from rnaduck.exporting.delimited import write_delimited
from rnaduck.exporting.depths import Depths, aligned_depths, counted_depths
from rnaduck.exporting.job import Job, Samples
from rnaduck.exporting.tables import ROWS_PER_BATCH
from rnaduck.extras import import_extra
from rnaduck.udfs.errors import listing

_READS = ("counted", "unique", "all")
_STRANDS = {"plus": "+", "minus": "-", "+": "+", "-": "-"}
_PLACEHOLDER = "{sample}"


def write_track(
    job: Job, sample: Samples = (), reads: str = "counted", strand: str | None = None, per_million: bool = False
) -> None:
    track_format = job.choose_format(*(("bedgraph", "bigwig") if job.kind == "coverage" else (job.kind,)))
    if reads not in _READS or strand not in (None, *_STRANDS):
        raise RnaduckError(f"--reads takes {listing(_READS)}, and --strand takes 'plus' or 'minus'.")
    job.connection.execute("FROM _rna.needs_genome").fetchall()
    sign = _STRANDS.get(strand or "")
    for name, draft in _drafts(job, job.samples(sample)).items():
        if reads == "counted":
            depths = counted_depths(job.connection, name, sign)
        else:
            depths = aligned_depths(job.connection, name, sign, unique=reads == "unique")
        if per_million:
            total = value_of(job.connection, "SELECT sum(count) FROM _rna.counts WHERE sample_id = ?", [name])
            if not total:
                raise RnaduckError(f"Sample '{name}' has no counts to scale by. Drop --per-million.")
            scaled = (depths.runs["depth"].to_numpy() * (1e6 / total)).astype("float32")
            depths = depths._replace(runs=depths.runs.set_column(3, "depth", pa.array(scaled)))
        if track_format == "bigwig":
            _write_bigwig(depths, draft)
        else:
            runs = depths.runs.to_reader(ROWS_PER_BATCH)
            write_delimited(runs, draft, "\t", gzipped=job.is_gzipped, verbatim=True, header=False)


def _drafts(job: Job, samples: list[str]) -> dict[str, Path]:
    pattern = str(job.output or "")
    if _PLACEHOLDER in pattern:
        names = _file_names(samples)
        return {name: job.draft(Path(pattern.replace(_PLACEHOLDER, names[name]))) for name in samples}
    if len(samples) != 1:
        raise RnaduckError(
            f"A track is of one sample, not {len(samples)}. Choose it with --sample, or put {_PLACEHOLDER} in the "
            "output's name to get a file for each."
        )
    return {samples[0]: job.draft()}


def _file_names(samples: list[str]) -> dict[str, str]:
    """Percent-encoded, so that none is a path, an option or hidden, and no two agree even where case is ignored."""
    alike = Counter(name.lower() for name in samples)
    names = {}
    for name in samples:
        unsafe = r"^[.-]|[^\w.-]" + "|[^a-z0-9_.-]" * (alike[name.lower()] > 1)
        names[name] = re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)
    return names


def _write_bigwig(depths: Depths, path: Path) -> None:
    pybigtools = import_extra("pybigtools", "export", "Writing bigWig")
    runs = depths.runs
    if not runs.num_rows:  # The format cannot be empty.
        runs = pa.table({"chrom": [min(depths.lengths)], "start": [0], "end": [1], "depth": [0]})
    batches = (
        zip(*(column.to_numpy(zero_copy_only=False).tolist() for column in batch.columns), strict=True)
        for batch in runs.set_column(3, "depth", runs["depth"].cast(pa.float64())).to_batches(ROWS_PER_BATCH)
    )
    named = path.with_suffix(".bw")  # pybigtools goes by the ending
    # It panics or prints where it should raise an error, so the file has to show that it is whole.
    try:
        pybigtools.open(str(named), "w").write(depths.lengths, itertools.chain.from_iterable(batches))
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # which cannot be imported
            raise
    bases = (runs["end"].to_numpy() - runs["start"].to_numpy()).sum()
    with contextlib.suppress(pybigtools.BBIReadError), pybigtools.open(str(named)) as written:
        bases -= written.info()["summary"]["basesCovered"]
    if bases:
        raise RnaduckError("The bigWig file was cut short: by Ctrl-C, or because its disk or TMPDIR is full.")
    named.replace(path)
