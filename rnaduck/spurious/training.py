"""Trains the model of `spurious_genes`: on made-up families as the default was, or on a user's genome and aligner."""

import contextlib
import gzip
import hashlib
import itertools
import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse import csgraph

from rnaduck.errors import RnaduckError
from rnaduck.files import refuse_to_overwrite, written_whole
from rnaduck.options import PathLike
from rnaduck.parts import stamp_of
from rnaduck.spurious.aligners import ALIGNERS
from rnaduck.spurious.examples import SAMPLE, Examples, Trial, examples_of
from rnaduck.spurious.models import FORMAT
from rnaduck.udfs.errors import listing
from rnaduck.udfs.spurious.features import EVIDENCE, PAPER_FEATURES
from rnaduck.udfs.spurious.loci import Longs
from rnaduck.version import __version__

# The made-up rounds take turns with these. Five against six aligners, so that each meets several.
_LIBRARIES: tuple[dict[str, Any], ...] = (
    {"read_length": 100, "strand": "reverse", "skew": 1.5},
    {"read_length": 60, "strand": "none", "skew": 2.0},
    {"read_length": 100, "strand": "none", "skew": 1.0},
    {"read_length": 75, "strand": "reverse", "skew": 1.5},
    {"read_length": 150, "strand": "none", "skew": 1.5},
)
_BACKGROUND = {"intronic": 0.04, "intergenic": 0.01}
# The families of each turn of the aligners, and whether they are recent duplicates. Fewer are covered more deeply.
_FAMILIES = 250
_TURNS = ((_FAMILIES, False), (_FAMILIES, False), (60, False), (50, True))
_log = logging.getLogger("rnaduck")


def train(
    output: PathLike,
    *,
    annotation: PathLike | None = None,
    fasta: PathLike | None = None,
    aligners: Sequence[str] = (),
    classifier: str = "forest",
    rounds: int = 22,
    fragments: int = 100_000,
    read_length: int | None = None,
    assemble: bool = True,
    false_removals: float = 0.02,
    compare: bool = False,
    seed: int = 1,
    work: PathLike | None = None,
) -> pa.Table:
    """Write a model for `spurious_genes(model := ...)`, and return its cross-validation.

    Args:
        output: a JSON file, gzipped if it ends in .gz.
        annotation, fasta: the genome to simulate reads from. Without them, each round makes up gene families.
        aligners: names such as `hisat2` and `star`, or commands that read {reads1} and {reads2} and print SAM. The
            rounds take turns with them. By default, all that have a name.
        classifier: `forest`, `tree` or `svm`.
        rounds: how many samples to simulate and align.
        fragments: pairs of reads in each.
        read_length: by default 100, or several on made-up families.
        assemble: whether to learn from StringTie's genes too.
        false_removals: the share of the expressed genes with an edge that may be flagged.
        compare: whether to cross-validate the other classifiers too, and each on the paper's features alone.
        work: a folder in which reads and alignments are kept for the next time.
    """
    from rnaduck.spurious import fitting

    target, aligners = Path(output), list(aligners or ALIGNERS)
    genome = [Path(path).absolute() for path in (fasta, annotation) if path is not None]
    _check(genome, aligners, classifier in fitting.CLASSIFIERS, rounds, false_removals)
    refuse_to_overwrite(target, genome)
    recipe = {"aligners": aligners, "rounds": rounds, "fragments": fragments, "read_length": read_length, "seed": seed}
    with (
        written_whole(target) as draft,
        contextlib.nullcontext(work) if work else tempfile.TemporaryDirectory() as folder,
    ):
        found = list(_simulate(Path(folder).absolute(), genome, assemble, **recipe))  # type: ignore[arg-type]
        families, classifiers, rows = _join_families(found), {}, []
        for level, (evidence, names) in enumerate(EVIDENCE.items()):
            chosen = [index for index, (_, one) in enumerate(found) if list(EVIDENCE).index(one.evidence) >= level]
            labels = np.concatenate([found[index][1].is_spurious for index in chosen])
            is_gene = np.concatenate([found[index][1].is_gene for index in chosen])
            groups = np.concatenate([families[index] for index in chosen])
            sets = {evidence: names} | (
                {"the paper's 14": PAPER_FEATURES} if compare and evidence == "mismatches" else {}
            )
            for (title, used), kind in itertools.product(
                sets.items(), fitting.CLASSIFIERS if compare else [classifier]
            ):
                _log.info("Fitting the %s on %s.", kind, title)
                columns = {name: np.concatenate([found[index][1].features[name] for index in chosen]) for name in used}
                figures = fitting.validate(kind, columns, labels, groups, is_gene, false_removals)
                sizes = {"genes": int(is_gene.sum()), "spurious": int(labels[is_gene].sum())}
                rows.append({"features": title, "classifier": kind, **sizes, **figures._asdict()})
                if (title, kind) == (evidence, classifier):
                    fitted = fitting.fit(fitting.estimator_for(kind), columns, labels)
                    classifiers[evidence] = fitted | {"threshold": figures.threshold}
        recipe |= {"genome": [path.name for path in genome], "assemble": assemble, "false_removals": false_removals}
        data = {"format": FORMAT, "version": __version__, "recipe": recipe, "validation": rows}
        text = json.dumps(data | {"classifiers": classifiers}, separators=(",", ":")).encode()
        draft.write_bytes(gzip.compress(text, mtime=0) if target.suffix == ".gz" else text)
    return pa.Table.from_pylist(rows)


def _check(genome: list[Path], aligners: list[str], is_classifier: bool, rounds: int, false_removals: float) -> None:
    if len(genome) == 1:
        raise RnaduckError("To train on a genome, give both its FASTA file and its annotation.")
    if missing := [path for path in genome if not path.is_file()]:
        raise RnaduckError(f"Cannot find {missing[0]}.")
    if not is_classifier:
        raise RnaduckError("The classifier must be forest, tree or svm.")
    if rounds < 1 or not 0 <= false_removals <= 1:
        raise RnaduckError("rounds must be at least 1, and false_removals from 0 to 1.")
    for aligner in set(aligners) - ALIGNERS.keys():
        if "{reads1}" not in aligner:
            raise RnaduckError(
                f"There is no aligner '{aligner}'. Name one of {listing(ALIGNERS)}, or give a command that reads "
                "{reads1} and {reads2} and prints SAM."
            )
        if not genome:
            raise RnaduckError("A command aligns to its own index. Give that genome's FASTA file and annotation too.")


def _simulate(
    work: Path,
    genome: list[Path],
    assemble: bool,
    aligners: list[str],
    rounds: int,
    fragments: int,
    read_length: int | None,
    seed: int,
) -> Iterator[tuple[int, Examples]]:
    """Each with a number for its genome."""
    own = work / _digest([(path, stamp_of(path)) for path in genome])
    unpacked = [_unpacked(path, own) for path in genome]
    for number, aligner, library in zip(range(rounds), itertools.cycle(aligners), itertools.cycle(_LIBRARIES)):
        _log.info("Round %d of %d: %s", number + 1, rounds, aligner)
        settings: dict[str, Any] = ({} if genome else library | _BACKGROUND) | {
            "fragments": fragments,
            "seed": 1000 * seed + number,
        }
        settings |= {"read_length": read_length} if read_length else {}
        settings |= {} if aligner in ALIGNERS or "{reads2}" in aligner else {"paired": False}
        folder = own / _digest(settings)
        if genome:
            trial = Trial.on_genome(folder, unpacked[0], unpacked[1], **settings)
        else:
            families, recent = _TURNS[number // len(ALIGNERS) % len(_TURNS)]
            trial = Trial.made_up(folder, families, recent=recent, **settings)
        bam = trial.aligned(aligner, aligner if aligner in ALIGNERS else _digest(aligner), own if genome else None)
        yield from ((0 if genome else number, one) for one in examples_of(trial, bam, assembled=assemble))
    # An ideal aligner, and single reads.
    for number in range(0 if genome else min(rounds, 2)):
        settings = {"fragments": fragments, "seed": 1000 * seed + number, "paired": number == 0, "genes": 6 * _FAMILIES}
        settings |= {"families": _FAMILIES // 2, "identity": (0.95, 1), **_BACKGROUND}
        trial = Trial.placed(own / _digest(settings), **settings)
        yield from (
            (rounds + number, one) for one in examples_of(trial, trial.folder / f"{SAMPLE}.bam", assembled=False)
        )


def _join_families(found: list[tuple[int, Examples]]) -> list[Longs]:
    """One number for all loci of a family, in whatever round they were seen."""
    ends = [(genome << 40) + np.stack([one.families, one.assistant_families]) for genome, one in found]
    nodes, pairs = np.unique(np.concatenate(ends, axis=1), return_inverse=True)
    graph = sparse.coo_array((np.ones(pairs.size // 2), tuple(pairs.reshape(2, -1))), shape=(len(nodes) + 1,) * 2)
    components = csgraph.connected_components(graph, directed=False)[1]
    return [components[np.searchsorted(nodes, own)] for own, _ in ends]


def _unpacked(path: Path, folder: Path) -> Path:
    """Aligners build no index from compressed files."""
    if path.suffix != ".gz":
        return path
    folder.mkdir(parents=True, exist_ok=True)
    if not (plain := folder / path.stem).exists():
        with written_whole(plain) as draft, gzip.open(path) as packed, draft.open("wb") as file:
            shutil.copyfileobj(packed, file)
    return plain


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
