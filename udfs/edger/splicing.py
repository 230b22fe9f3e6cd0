"""Whether an exon's fold change differs from its gene's, by quasi-likelihood F-tests as in `diffSpliceDGE`."""

import numpy as np
from scipy import special

from ..experiment import Floats
from ..method import Exons, Request, SpliceTests, Tests
from ..moderation import f_tail, moderate_robustly
from ..multiple_testing import simes
from ..normalization import Scaled
from . import fits
from .dispersion import Dispersions
from .fits import Data

_GENE_DISPERSION = 0.05  # a gene's fold change hardly depends on it


def edger_splice(scaled: Scaled, exons: Exons, request: Request) -> SpliceTests:
    comparison = request.comparison
    estimates = Dispersions(scaled, comparison.design.matrix)
    data, model, trended, contrast = estimates.data, estimates.model, estimates.trended, comparison.contrasts[:, 0]

    def totals(values: Floats) -> Floats:
        return np.add.reduceat(values, exons.starts, axis=-1)

    def changes(data: Data, dispersions: Floats) -> Floats:
        fitted = fits.coefficients(model, data, dispersions, fits.FOLD_CHANGE_PRIOR)
        return np.asarray(np.einsum("k,kg->g", contrast, fitted))

    gene_offsets = data.offsets if data.offsets.shape[1] == 1 else totals(data.offsets) / exons.per_gene
    gene_changes = changes(Data(totals(data.counts), gene_offsets), np.full(exons.starts.size, _GENE_DISPERSION))
    shift = np.outer(comparison.design.matrix @ contrast / (contrast @ contrast), gene_changes[exons.genes])
    fit = fits.residuals(model, data, trended)
    as_gene = fits.deviances(comparison.reduced_matrix(), Data(data.counts, data.offsets + shift), trended)
    gains = np.maximum(as_gene - fit.deviances, 0)

    several = exons.per_gene > 1
    own_variances, own_df = (totals(fit.variances) / exons.per_gene)[several], totals(fit.df)[several]
    variances, df = np.full((2, several.size), np.nan)
    if several.any():
        variances[several], prior_df, _ = moderate_robustly(own_variances, own_df)
        df[several] = np.minimum(own_df + prior_df, own_df.sum())

    of_exons = _f_tests(gains, 1, variances[exons.genes], df[exons.genes])
    # A variance below the negative binomial's cannot make an exon more significant than its likelihood ratio is.
    low = variances[exons.genes] < 1
    of_exons["pvalue"][low] = np.fmax(of_exons["pvalue"][low], special.chdtrc(1, gains[low]))
    of_genes = _f_tests(totals(gains), exons.per_gene.astype(np.float64) - 1, variances, df)
    log2fc = (changes(data, trended) - gene_changes[exons.genes]) / np.log(2)
    return SpliceTests(
        Tests({"log2fc": np.where(several[exons.genes], log2fc, np.nan), **of_exons}),
        Tests({**of_genes, "simes": simes(of_exons["pvalue"], exons.genes)}),
    )


def _f_tests(gains: Floats, tested: Floats | float, variances: Floats, df: Floats) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        f = gains / tested / variances
    return {"stat": f, "pvalue": f_tail(f, tested, df)}
