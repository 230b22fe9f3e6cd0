"""One study's survey and evidence, each made when first needed, and the verdicts on its loci."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rnaduck.database import Connection, get_setting
from rnaduck.errors import RnaduckError
from rnaduck.parts import stamp_of
from rnaduck.spurious.evidence import Evidence, gather
from rnaduck.spurious.inputs import Source, find_libraries
from rnaduck.spurious.survey import Survey, survey
from rnaduck.udfs.experiment import Floats, Mask
from rnaduck.udfs.spurious.alleles import with_refutations
from rnaduck.udfs.spurious.classifier import Classifier
from rnaduck.udfs.spurious.features import Columns, spare_one
from rnaduck.udfs.spurious.mismatches import Thresholds

Result = TypeVar("Result")

# The latest result of each step, since one query after another asks about the same reads.
_latest: dict[str, tuple[Hashable, Any]] = {}
_computing = threading.RLock()


@dataclass(frozen=True)
class Analysis:
    source: Source
    annotation: str | None  # its checksum
    fasta: Path | None
    unannotated: bool
    thresholds: Thresholds

    @classmethod
    def of(
        cls,
        connection: Connection,
        database: str,
        sample_ids: Sequence[str],
        fasta: str | None = None,
        unannotated: bool = True,
        thresholds: Thresholds = Thresholds(),  # noqa: B008
    ) -> "Analysis":
        """Without `fasta`, the one that the study was loaded with is used, if it is still there."""
        source = Source(connection, database)
        with contextlib.closing(source.cursor()) as cursor:
            source = dataclasses.replace(source, libraries=find_libraries(cursor, sample_ids))
            annotation, remembered = get_setting(cursor, "annotation"), get_setting(cursor, "fasta")
        if fasta is not None and not Path(fasta).is_file():
            raise RnaduckError(f"Cannot find the genome {fasta}.")
        genome = fasta or (remembered if remembered and Path(remembered).is_file() else None)
        return cls(source, annotation, Path(genome).absolute() if genome else None, unannotated, thresholds)

    @cached_property
    def survey(self) -> Survey:
        return _remembered("survey", self._key, lambda: survey(self.source, self.fasta, unannotated=self.unannotated))

    @cached_property
    def evidence(self) -> Evidence:
        key = self._key, self.thresholds, tuple(stamp_of(Path(library.path)) for library in self.source.libraries)
        return _remembered("evidence", key, lambda: gather(self.source, self.survey, self.fasta, self.thresholds))

    @cached_property
    def edge_features(self) -> Columns:
        links = self.survey.graph.links
        mismatches = self.evidence.within(links.starts, links.stops, links.run_edges(), len(links.sources))
        return self.survey.graph.edge_features(mismatches)

    @cached_property
    def features(self) -> Columns:
        """For each linked locus; the paper's are those of its decisive edge."""
        graph = self.survey.graph
        paper = {name: column[graph.decisive] for name, column in self.edge_features.items()}
        alleles = {name: column[graph.is_linked] for name, column in self.evidence.alleles.items()}
        return paper | graph.locus_features() | alleles

    def judge(self, model: dict[str, Classifier], threshold: float | None = None) -> tuple[Floats, Mask]:
        """Each locus's score, which is NaN without an edge, and whether it is spurious."""
        graph, classifier = self.survey.graph, model[self.evidence.kind]
        scores = np.full(len(graph.exons), np.nan)
        scores[graph.is_linked] = classifier.predict(self.features)
        if "refuting_sites" in classifier.features:
            scores[graph.is_linked] = with_refutations(scores[graph.is_linked], self.features)
        is_flagged = scores > (classifier.threshold if threshold is None else threshold)
        return scores, spare_one(is_flagged, scores, graph.components)

    @property
    def _key(self) -> Hashable:
        return self.source.libraries, self.annotation, self.fasta, self.fasta and stamp_of(self.fasta), self.unannotated


def _remembered(step: str, key: Hashable, make: Callable[[], Result]) -> Result:
    with _computing:
        if step not in _latest or _latest[step][0] != key:
            _latest.pop(step, None)
            _latest[step] = key, make()
        result: Result = _latest[step][1]
        return result
