"""featureCounts' table and summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnaduck.annotation import Annotation
from rnaduck.udfs.columns import dictionary_codes, from_numpy, from_texts, list_from_numpy, ragged_indices, to_numpy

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
_CELLS_AT_ONCE = 1 << 19


def describe_genes(annotation: Annotation, extras: Sequence[str]) -> dict[str, pa.Array]:
    """The columns before the counts, with a row for each gene."""
    genes, exons = annotation.genes, annotation.exons
    gene = to_numpy(exons["gene_key"])
    order = _listing_order(gene, exons)
    exon_counts = np.bincount(gene, minlength=genes.num_rows)
    columns = {"Geneid": genes["gene_id"]}
    for heading, name in _PLACE.items():
        columns[heading] = _joined(_text(exons[name].take(from_numpy(order))), exon_counts, ";")
    columns["Length"] = genes["length"]
    firsts = np.cumsum(exon_counts) - exon_counts
    for name in extras:
        # A value that all of a gene's exons share is written once; otherwise each exon's is.
        values = _text(exons[name]).fill_null(_scalar("NA"))
        codes = dictionary_codes(values)[0][order]
        varies = np.minimum.reduceat(codes, firsts) != np.maximum.reduceat(codes, firsts)
        listed = np.where(varies, exon_counts, 1)
        columns[name] = _joined(values.take(from_numpy(order[ragged_indices(firsts, listed)])), listed, ";")
    return columns


def describe_features(annotation: Annotation, extras: Sequence[str]) -> dict[str, pa.Array]:
    """The columns before the counts, with a row for each exon."""
    exons = annotation.exons
    return {
        "Geneid": annotation.genes["gene_id"].take(exons["gene_key"]),
        **{heading: exons[name] for heading, name in _PLACE.items()},
        "Length": from_numpy(to_numpy(exons["stop"]) - to_numpy(exons["start"]) + 1),
        **{name: _text(exons[name]).fill_null(_scalar("NA")) for name in extras},
    }


def write_table(
    path: Path, comment: str, described: Mapping[str, pa.Array], names: Sequence[str], counts: Sequence[NDArray[Any]]
) -> None:
    write_rows(path, f"# {comment}\n" + "\t".join([*described, *names]), list(described.values()), counts)


def write_rows(path: Path, head: str, described: Sequence[pa.Array], counts: Sequence[NDArray[Any]]) -> None:
    step = _CELLS_AT_ONCE // (len(described) + len(counts)) + 1
    with path.open("wb") as file:
        file.write(f"{head}\n".encode(errors="surrogateescape"))
        for first in range(0, len(described[0]), step):
            rows = slice(first, first + step)
            cells = [*(_text(column[rows]) for column in described), *(_number(column[rows]) for column in counts)]
            lines = pc.binary_join_element_wise(*cells, _scalar("\t"))
            file.write(_joined(lines, np.array([len(lines)]), "\n")[0].as_buffer())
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
    """Exons by gene; in a gene by chromosome, in the file's order; by strand, the leftmost first; and by start."""
    chrom, strand = dictionary_codes(exons["chrom"])[0], dictionary_codes(exons["strand"])[0]
    start = to_numpy(exons["start"])
    stretch = (gene.astype(np.int64) << 32 | chrom) << 2 | strand
    # Exons mostly come gene by gene, so only the heads of these runs need to be sorted.
    heads = np.flatnonzero(np.diff(stretch, prepend=-1))
    distinct, which = np.unique(stretch[heads], return_inverse=True)
    leftmost = np.full(len(distinct), start.max())
    np.minimum.at(leftmost, which, np.minimum.reduceat(start, heads))
    rank = np.argsort(np.lexsort((leftmost, distinct >> 2)))
    return np.argsort(np.repeat(rank[which], np.diff(heads, append=len(stretch))) << 32 | start, kind="stable")


def _number(counts: NDArray[Any]) -> pa.Array:
    """Counts that are not whole get two decimals. Few counts are distinct, and Python is slow to format each."""
    if counts.dtype.kind != "f":
        return _text(from_numpy(counts))
    distinct = np.unique(counts)
    texts = from_texts([f"{count:.2f}".removesuffix(".00") for count in distinct.tolist()])
    return texts.take(from_numpy(np.searchsorted(distinct, counts)))


def _joined(texts: pa.Array, lengths: NDArray[Any], separator: str) -> pa.Array:
    return pc.binary_join(list_from_numpy(lengths, texts), _scalar(separator))


def _text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = column.cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]
