"""Each gene's exons, cut wherever one starts or stops: the bins of `exon_counts`, and the axis of `coverage`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnaduck.reads.exon_index import LINE, LINE_BITS, ExonIndex, running_total
from rnaduck.reads.rows import Longs
from rnaduck.udfs.columns import batch_of, dictionary_codes, from_numpy, from_texts, to_numpy


class ExonBins(NamedTuple):
    """Bins are in the order of their genes, and then of the line on which `ExonIndex` lays the chromosomes."""

    first_bin: Longs  # of each gene, and the number of all
    starts: Longs
    stops: Longs
    bases_before: Longs  # in all earlier bins; and the bases of all
    is_reversed: NDArray[np.bool_]  # for each gene, whether all its exons are on the minus strand


def bin_exons(exons: pa.Table, index: ExonIndex) -> ExonBins:
    gene = to_numpy(exons["gene_key"])
    origin = gene.astype(np.int64) << LINE_BITS | index.chrom_edges[dictionary_codes(exons["chrom"])[0]]
    # The last bit tells starts from stops, so that a running sum gives the number of exons that are open.
    cuts = np.concatenate([origin + to_numpy(exons["start"]) - 1 << 1 | 1, origin + to_numpy(exons["stop"]) << 1])
    cuts.sort()
    cuts, open_exons = cuts >> 1, np.cumsum(2 * (cuts & 1) - 1)
    first_cuts = np.flatnonzero((cuts[:-1] < cuts[1:]) & (open_exons[:-1] > 0))
    starts, stops = cuts[first_cuts], cuts[first_cuts + 1]
    strand, strand_names = dictionary_codes(exons["strand"])
    is_reversed = np.ones(index.gene_count, np.bool_)
    is_reversed[gene[np.array([name != "-" for name in strand_names], np.bool_)[strand]]] = False
    first_bin = np.searchsorted(starts >> LINE_BITS, np.arange(index.gene_count + 1))
    return ExonBins(first_bin, starts & LINE, stops & LINE, running_total(stops - starts), is_reversed)


def bin_table(bins: ExonBins, index: ExonIndex) -> pa.Table:
    """The table `exon_bins`."""
    gene = np.repeat(np.arange(index.gene_count), np.diff(bins.first_bin))
    chrom = np.searchsorted(index.chrom_edges, bins.starts, side="right") - 1
    numbers = {
        "bin_key": np.arange(len(gene)),
        "gene_key": gene,
        "place": np.arange(len(gene)) - bins.first_bin[gene] + 1,
        "start": bins.starts - index.chrom_edges[chrom] + 1,
        "stop": bins.stops - index.chrom_edges[chrom],
    }
    columns = {name: from_numpy(values) for name, values in numbers.items()}
    columns["chrom"] = pa.DictionaryArray.from_arrays(from_numpy(chrom), from_texts(index.chroms))
    return pa.Table.from_batches([batch_of(columns)])
