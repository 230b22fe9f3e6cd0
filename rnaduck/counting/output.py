"""featureCounts' table and summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnaduck.annotation import Annotation
from rnaduck.columns import dictionary_codes, from_numpy, from_texts, list_from_numpy, to_numpy

_STATUSES = {
    "assigned": "Assigned",
    "unmapped": "Unassigned_Unmapped",
    "read_type": "Unassigned_Read_Type",
    "singleton": "Unassigned_Singleton",
    "mapping_quality": "Unassigned_MappingQuality",
    "chimera": "Unassigned_Chimera",
    "fragment_length": "Unassigned_FragmentLength",
    "duplicate": "Unassigned_Duplicate",
    "multi_mapping": "Unassigned_MultiMapping",
    "secondary": "Unassigned_Secondary",
    "non_split": "Unassigned_NonSplit",
    "split": "Unassigned_Split",
    "no_features": "Unassigned_NoFeatures",
    "overlapping_length": "Unassigned_Overlapping_Length",
    "ambiguity": "Unassigned_Ambiguity",
}
_PLACE = {"Chr": "chrom", "Start": "start", "End": "stop", "Strand": "strand"}


def describe_genes(annotation: Annotation, extras: Sequence[str]) -> dict[str, pa.Array]:
    """The columns before the counts, with a row for each gene."""
    genes, exons = annotation.genes, annotation.exons
    gene = to_numpy(exons["gene_key"])
    order = _listing_order(gene, exons)
    exon_counts = np.bincount(gene, minlength=genes.num_rows)
    columns = {"Geneid": _text(genes["gene_id"])}
    for heading, name in _PLACE.items():
        listed = _text(exons[name].take(from_numpy(order)))
        columns[heading] = pc.binary_join(list_from_numpy(exon_counts, listed), _scalar(";"))
    columns["Length"] = _text(genes["length"])
    for name in extras:
        values: list[dict[str, None]] = [{} for _ in range(genes.num_rows)]
        codes, texts = dictionary_codes(_text(exons[name]).fill_null(_scalar("NA")))
        for pair in dict.fromkeys((gene.astype(np.int64) << 32 | codes)[order].tolist()):
            values[pair >> 32][texts[pair & 0xFFFFFFFF]] = None
        columns[name] = from_texts([";".join(distinct) for distinct in values])
    return columns


def describe_features(annotation: Annotation, extras: Sequence[str]) -> dict[str, pa.Array]:
    """The columns before the counts, with a row for each exon."""
    exons = annotation.exons
    return {
        "Geneid": _text(annotation.genes["gene_id"].take(exons["gene_key"])),
        **{heading: _text(exons[name]) for heading, name in _PLACE.items()},
        "Length": _text(from_numpy(to_numpy(exons["stop"]) - to_numpy(exons["start"]) + 1)),
        **{name: _text(exons[name]).fill_null(_scalar("NA")) for name in extras},
    }


def write_table(
    path: Path, comment: str, described: Mapping[str, pa.Array], names: Sequence[str], counts: Sequence[NDArray[Any]]
) -> None:
    """Fractional counts get two decimals."""
    texts = [
        from_texts([f"{count:.2f}" for count in column.tolist()])
        if column.dtype.kind == "f"
        else _text(from_numpy(column))
        for column in counts
    ]
    lines = pc.binary_join_element_wise(*described.values(), *texts, _scalar("\t"))
    body = pc.binary_join(list_from_numpy(np.array([len(lines)]), lines), _scalar("\n"))[0]
    with path.open("wb") as file:
        file.write("\n".join([f"# {comment}", "\t".join([*described, *names]), ""]).encode(errors="surrogateescape"))
        file.write(body.as_buffer())
        file.write(b"\n")


def write_summary(
    path: Path, names: Sequence[str], statuses: Sequence[Mapping[str, int]], non_split_only: bool
) -> None:
    rows = [["Status", *names]]
    for status, heading in _STATUSES.items():
        if status != ("non_split" if non_split_only else "split"):
            rows.append([heading, *(str(totals.get(status, 0)) for totals in statuses)])
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8", errors="surrogateescape")


def _listing_order(gene: NDArray[Any], exons: pa.Table) -> NDArray[np.int64]:
    """Exons by gene; in a gene by chromosome and strand, as they are first mentioned; and then by start."""
    chrom, strand = dictionary_codes(exons["chrom"])[0], dictionary_codes(exons["strand"])[0]
    stretch = (gene.astype(np.int64) << 32 | chrom) << 2 | strand
    heads = np.flatnonzero(np.diff(stretch, prepend=-1))
    distinct, first, which = np.unique(stretch[heads], return_index=True, return_inverse=True)
    rank = np.argsort(np.lexsort((first, distinct >> 34)))
    key = np.repeat(rank[which], np.diff(heads, append=len(stretch))) << 32 | to_numpy(exons["start"])
    return np.argsort(key, kind="stable")


def _text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]
