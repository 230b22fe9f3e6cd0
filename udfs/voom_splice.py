"""Differential exon usage on voom's fits, as limma's diffSplice: do a gene's exons differ in their fold changes?"""

import numpy as np
from scipy import special

from .experiment import Floats
from .method import Exons, Request, SpliceTests, Tests
from .moderation import moderate_variances, t_test
from .multiple_testing import simes
from .normalization import Scaled
from .voom import Voom, linear_model


def voom_splice(scaled: Scaled, exons: Exons, request: Request) -> SpliceTests:
    """An exon's log2fc is its own less the weighted mean of the gene's others. A gene's exons share one variance."""
    model = linear_model(request)
    fit = Voom(scaled, model).fit()
    genes, per_gene = exons.genes, exons.per_gene

    def gene_sums(values: Floats) -> Floats:
        return np.add.reduceat(values, exons.starts)

    # Genes of one exon have no test, but they inform the prior.
    gene_df = model.residual_df * per_gene.astype(np.float64)
    moderated = moderate_variances(gene_sums(fit.variances) / per_gene, gene_df)
    df = np.minimum(gene_df + moderated.prior_df, gene_df[per_gene > 1].sum())
    others = np.where(per_gene > 1, per_gene - 1, np.nan)

    effects, precisions = fit.effects[:, 0], fit.unscaled_errors[:, 0] ** -2
    totals = np.where(per_gene > 1, gene_sums(precisions), np.nan)
    departures = effects - (gene_sums(precisions * effects) / totals)[genes]
    f = gene_sums(precisions * np.square(departures)) / (others * moderated.variances)

    others_share = 1 - precisions / totals[genes]
    log2fc = departures / others_share
    t, pvalues = t_test(log2fc, np.sqrt(moderated.variances[genes] / (precisions * others_share)), df[genes], 0)
    # The last exon's departure follows from the others', so limma counts one test fewer.
    combined = simes(pvalues, genes, redundant=1)
    return SpliceTests(
        exons=Tests({"log2fc": log2fc, "stat": t, "pvalue": pvalues}),
        genes=Tests({"stat": f, "pvalue": special.fdtrc(others, df, f), "simes": combined}),
    )
