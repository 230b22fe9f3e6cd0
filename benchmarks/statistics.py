"""`de` and `diff_splice`, warm, against the calls alone of the R packages and their Python ports.

Times are wall clock: the best of three runs, or of as many as start within two seconds. Both sides filter and
normalise. rnaduck reads its counts from a study's file, whereas the peers have their matrix in memory.
"""

import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

import rnaduck
from benchmarks.harness import Row, measure, require

HERE = Path(__file__).parent
PYTHON_PEERS = ("pydeseq2==0.5.4", "edgepython==0.5.0", "pylimma==0.2.0")
# By method: the original in R, and its port.
PEERS = {
    "deseq2": ("DESeq2", "PyDESeq2"),
    "edger_exact": ("edgeR", "edgepython"),
    "edger_lrt": ("edgeR", "edgepython"),
    "edger_ql": ("edgeR", "edgepython"),
    "voom": ("limma", "pylimma"),
    "voom_qw": ("limma", "pylimma"),
    "splice_voom": ("limma", "pylimma"),
    "splice_edger": ("edgeR", None),
    "splice_dexseq": ("DEXSeq", None),
}
GENE_METHODS = [method for method in PEERS if not method.startswith("splice_")]
AGREEMENT = 0.999  # the least correlation of log p with R


@dataclass(frozen=True)
class DataSet:
    name: str
    folder: Path  # with counts.tsv.gz and samples.tsv
    design: str  # with condition last
    target: str
    reference: str
    methods: list[str]
    # A peer that would be too slow gets every n-th gene, and its time is multiplied. By "R.method" or "Python.method".
    every: Mapping[str, int] = field(default_factory=dict)

    @property
    def has_exons(self) -> bool:
        return self.methods[0].startswith("splice_")


def run(work: Path, data: Path) -> Iterator[Row]:
    real, python = data / "counts", install_peers(work / "peers")
    large = simulate(work / "simulated_large", 20_000, 500)
    # The exact test takes no covariates.
    with_covariates = [method for method in GENE_METHODS if method != "edger_exact"]
    splicing = [method for method in PEERS if method not in GENE_METHODS]
    slow_on_large = {
        **{"R.deseq2": 10, "R.edger_exact": 10, "R.edger_lrt": 4, "R.edger_ql": 4, "R.voom_qw": 100},
        **{"Python.deseq2": 20, "Python.edger_exact": 20, "Python.edger_lrt": 8, "Python.edger_ql": 8},
        "Python.voom_qw": 100,
    }
    sets = [
        DataSet("airway", real / "airway", "~ cell + condition", "trt", "untrt", with_covariates, {"Python.deseq2": 4}),
        DataSet("yeast96", real / "yeast96", "~ condition", "Snf2", "WT", GENE_METHODS, {"Python.deseq2": 2}),
        DataSet("20,000 x 500", large, "~ condition", "treated", "control", GENE_METHODS, slow_on_large),
        DataSet(
            "pasilla's exons",
            real / "pasilla_exons",
            "~ type + condition",
            "treated",
            "untreated",
            splicing,
            {"R.splice_dexseq": 8},
        ),
    ]
    for given in sets:
        yield from compare(given, work / f"de_{given.folder.name}", python)
    yield from time_bayseq(simulate(work / "simulated_small", 15_000, 6))


def install_peers(folder: Path) -> Path:
    """The Python of an environment that has the ports."""
    python = folder / "bin" / "python"
    measure([sys.executable, "-m", "venv", folder])
    measure([python, "-m", "pip", "install", "--quiet", *PYTHON_PEERS])
    return python


def simulate(folder: Path, genes: int, samples: int) -> Path:
    """Negative-binomial counts in two groups. Every tenth gene changes."""
    random = np.random.default_rng(genes + samples)
    means = np.exp(random.normal(4, 2, (genes, 1)))
    dispersions = (0.04 + 2 / means).clip(max=2) * random.lognormal(0, 0.5, (genes, 1))
    changed = np.arange(genes)[:, None] % 10 == 3
    changes = changed * random.choice([-1, 1], (genes, 1)) * random.uniform(1, 4, (genes, 1)) / np.sqrt(samples)
    treated = np.arange(samples) % 2
    means = means * np.exp(changes * treated) * random.lognormal(0, 0.2, samples)
    counts = random.poisson(random.gamma(1 / dispersions, dispersions * means))
    names = [f"s{sample:03d}" for sample in range(samples)]
    matrix = {"gene_id": [f"ENSG{gene:011d}" for gene in range(genes)], **dict(zip(names, counts.T, strict=True))}
    sheet = {"sample_id": names, "condition": [("control", "treated")[group] for group in treated]}
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in [("counts.tsv.gz", matrix), ("samples.tsv", sheet)]:
        duckdb.from_arrow(pa.table(columns)).write_csv(str(folder / name), sep="\t")
    return folder


def compare(given: DataSet, work: Path, python: Path) -> list[Row]:
    _write_for_peers(given, work)
    commands = {"R": ["Rscript", HERE / "statistics.R"], "Python": [python, "-P", HERE / "statistics_peers.py"]}
    for side, (language, command) in enumerate(commands.items()):
        methods = [method for method in given.methods if PEERS[method][side]]
        jobs = [f"{method}:{given.every.get(f'{language}.{method}', 1)}" for method in methods]
        measure([*command, work, given.design, given.target, given.reference, *jobs])
    rows = []
    with _load(given.folder, work / "study.duckdb", has_exons=given.has_exons) as study:
        for method in given.methods:
            seconds = _time(study, _call(given, method))
            for language, peer in zip(commands, PEERS[method], strict=True):
                if peer:
                    theirs, note = _peers_result(study, given, method, language, work)
                    task = f"diff_splice, {method.removeprefix('splice_')}" if given.has_exons else f"de, {method}"
                    rows.append(Row(f"{task}: {given.name}", seconds, peer, theirs, note=note))
    return rows


def time_bayseq(folder: Path) -> list[Row]:
    rows = []
    with _load(folder, folder / "study.duckdb", has_exons=False) as study:
        for method in ("bayseq", "bayseq_norm"):
            call = f"FROM de('treated', 'control', method := '{method}')"
            seconds = _time(study, call)
            found = study.sql(f"SELECT count(*) FILTER (ends_with(gene_id, '3')), count(*) {call} WHERE padj < 0.05")
            true, called = found.fetchall()[0]
            require(true >= 0.8 * called > 0, f"{method}: {true} of {called} calls are true")
            size = study.sql("SELECT format('{:,} x {}', count(*), (SELECT count(*) FROM samples)) FROM genes")
            note = f"{true} of {called} calls are true"
            rows.append(Row(f"de, {method}: {size.fetchall()[0][0]}", seconds, note=note))
    return rows


def _write_for_peers(given: DataSet, work: Path) -> None:
    """In the order of the ids, on which voom's quality weights depend. `place` numbers the genes."""
    work.mkdir(parents=True, exist_ok=True)
    ids = "gene_id, exon_id" if given.has_exons else "gene_id"
    columns = f"concat_ws(':', {ids}) AS id, dense_rank() OVER (ORDER BY gene_id) AS place, * EXCLUDE ({ids})"
    matrix = duckdb.read_csv(str(given.folder / "counts.tsv.gz"))
    matrix.select(columns).order("place, id").write_csv(str(work / "matrix.tsv"), sep="\t")
    (work / "sheet.tsv").write_bytes((given.folder / "samples.tsv").read_bytes())


def _load(folder: Path, path: Path, *, has_exons: bool) -> rnaduck.Study:
    path.unlink(missing_ok=True)
    matrix = folder / "counts.tsv.gz"
    with rnaduck.connect(path) as study:
        study.load(
            counts=None if has_exons else matrix,
            exon_counts=matrix if has_exons else None,
            samples=folder / "samples.tsv",
        )
    return rnaduck.connect(path, read_only=True)


def _call(given: DataSet, method: str, more: str = "") -> str:
    arguments = f"'{given.target}', '{given.reference}', design := '{given.design}'{more}"
    if given.has_exons:
        return f"FROM diff_splice({arguments}, method := '{method.removeprefix('splice_')}', level := 'exon')"
    return f"FROM de({arguments}, method := '{method}')"


def _time(study: rnaduck.Study, query: str) -> float:
    study.sql(query).to_arrow_table()
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 2:
        start = time.perf_counter()
        study.sql(query).to_arrow_table()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _peers_result(study: rnaduck.Study, given: DataSet, method: str, language: str, work: Path) -> tuple[float, str]:
    """The peer's seconds for all genes, and a note, once its answer agrees with ours on the genes that it had."""
    every = given.every.get(f"{language}.{method}", 1)
    source, ids = ("exon_counts", "gene_id, exon_id") if given.has_exons else ("counts", "gene_id")
    query = f"""
        WITH places AS (SELECT id, place FROM read_csv($matrix)),
        subset AS (FROM {source} SEMI JOIN places ON concat_ws(':', {ids}) = id AND place % {every} = 0),
        ours AS (SELECT concat_ws(':', {ids}) AS id, * {_call(given, method, ", source := 'subset'" * (every > 1))}),
        theirs AS (FROM read_csv($answer, types = {{pvalue: 'DOUBLE', padj: 'DOUBLE'}}))
        SELECT
            max(theirs.seconds),
            corr(ln(ours.pvalue + 1e-300), ln(theirs.pvalue + 1e-300)),
            count(ours.pvalue + theirs.pvalue) / count(coalesce(ours.pvalue, theirs.pvalue)),
            count(*) FILTER (ours.padj < 0.05 AND theirs.padj < 0.05),
            count(*) FILTER (ours.padj < 0.05 OR theirs.padj < 0.05)
        FROM ours FULL JOIN theirs USING (id)
    """
    paths = {"matrix": str(work / "matrix.tsv"), "answer": str(work / f"{language}.{method}.tsv")}
    with warnings.catch_warnings(action="ignore", category=rnaduck.RnaduckWarning):
        seconds, correlation, shared, both, either = study.sql(query, params=paths).fetchall()[0]
    agreement = f"r of log p {correlation:.5f}, {both:,} of {either:,} calls shared"
    agreement += f", {shared:.1%} of the tests in common" * (shared < 0.98)
    # A port that differs from its own original is not our fault, and the note shows it.
    require(language != "R" or (correlation >= AGREEMENT and shared >= 0.98), f"{method} on {given.name}: {agreement}")
    scaled = f"; the peer took {seconds:.3g} s for 1 gene in {every}, which is scaled up" if every > 1 else ""
    return seconds * every, agreement + scaled
