"""Finds a transcript of the annotation by the name that a FASTA file gave it."""

import re
from collections.abc import Mapping
from functools import cached_property


class TranscriptIds:
    def __init__(self, genes: Mapping[str, str]) -> None:
        """`genes` has the gene of each transcript."""
        self._genes = genes

    def find(self, name: str) -> str | None:
        # GENCODE's FASTA names go on after a bar, and Ensembl's have a version that its GTF keeps apart.
        for transcript in (name, name.partition("|")[0]):
            if transcript in self._genes:
                return transcript
        return self._by_unversioned.get(_unversioned(transcript))

    @cached_property
    def _by_unversioned(self) -> dict[str, str | None]:
        """An id that two genes share without its version, as StringTie's MSTRG.1 and MSTRG.2 do, names neither."""
        found: dict[str, str | None] = {}
        for transcript, gene in self._genes.items():
            stem = _unversioned(transcript)
            earlier = found.setdefault(stem, transcript)
            if earlier and self._genes[earlier] != gene:
                found[stem] = None
        return found


def _unversioned(transcript: str) -> str:
    return re.sub(r"\.\d+$", "", transcript)
