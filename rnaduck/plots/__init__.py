"""The report's figures, for notebooks. Each function takes a study or its connection, and gives a `Figure`.

>>> from rnaduck import plots
>>> plots.volcano(db).save("volcano.svg")
"""

from rnaduck.plots import comparisons, degradation, genes, quality
from rnaduck.plots.figure import Figure, drawn

__all__ = [
    "Figure",
    "assignment",
    "biotypes",
    "di_boxes",
    "di_correlations",
    "di_heat_map",
    "dispersion",
    "fuzzy_ma",
    "gene_body",
    "gene_counts",
    "gene_coverage",
    "gene_trapezoids",
    "ma",
    "mds",
    "pvalues",
    "regions",
    "volcano",
]

assignment = drawn(quality.assignment)
regions = drawn(quality.regions)
biotypes = drawn(quality.biotypes)
gene_body = drawn(quality.gene_body)
mds = drawn(quality.mds)

dispersion = drawn(comparisons.dispersion)
pvalues = drawn(comparisons.pvalues)
ma = drawn(comparisons.ma)
volcano = drawn(comparisons.volcano)
fuzzy_ma = drawn(comparisons.fuzzy_ma)

di_boxes = drawn(degradation.di_boxes)
di_heat_map = drawn(degradation.di_heat_map)
di_correlations = drawn(degradation.di_correlations)

gene_counts = drawn(genes.gene_counts)
gene_trapezoids = drawn(genes.gene_trapezoids)
gene_coverage = drawn(genes.gene_coverage)
