"""The exact test for two groups of negative-binomial counts (Robinson and Smyth 2008)."""

import numpy as np
from scipy import special

from .. import negative_binomial as nb
from ..experiment import Floats
from ..jit import kernel_in_place
from ..method import Request, Tests
from ..normalization import Scaled
from . import fits
from .dispersion import Dispersions
from .quantiles import pseudo_counts

_BIG_TOTAL = 900  # where both groups have more, a beta distribution stands in for the sum


def exact_test(scaled: Scaled, request: Request) -> Tests:
    """All groups inform the dispersions; the test is on the target's and the reference's samples alone."""
    groups, target, reference = request.comparison.groups("edger_exact")
    dispersions = Dispersions(scaled, np.eye(groups.max() + 1)[groups], conditional=True).tagwise
    compared = np.isin(groups, (target, reference))
    data = fits.Data(*(values if compared.all() else values[compared] for values in fits.Data.of(scaled)))
    members = (groups[compared, None] == (target, reference)).astype(np.float64)
    rates = fits.coefficients(nb.Model(members), data, dispersions, fits.FOLD_CHANGE_PRIOR)
    null = nb.Model(np.ones((len(members), 1)))

    def test(counts: Floats, offsets: Floats, dispersions: Floats) -> list[Floats]:
        totals = np.einsum("sk,sg->kg", members, pseudo_counts(null, counts, offsets, dispersions))
        return [exact_pvalues(np.maximum(totals, 0), members.sum(axis=0), dispersions)]

    pvalues = nb.by_blocks(test, null.cells_per_gene, *data, dispersions)[0]
    return Tests({"log2fc": (rates[0] - rates[1]) / np.log(2), "pvalue": pvalues})


def exact_pvalues(totals: Floats, group_sizes: Floats, dispersions: Floats) -> Floats:
    """Twice the tail of the split of a gene's total. `totals` is two groups by genes, at equal library sizes."""
    whole = np.rint(totals)
    big = (whole > _BIG_TOTAL).all(axis=0)
    excess = whole[0] * group_sizes[1] - whole[1] * group_sizes[0]
    tails = np.full(dispersions.size, 0.5)
    for side, lower in ((slice(None), ~big & (excess < 0)), (slice(None, None, -1), ~big & (excess > 0))):
        tails[lower] = _beta_binomial_tail(*whole[side, lower], *(group_sizes[side, None] / dispersions[lower]))
    total = totals[:, big].sum(axis=0)
    shapes = group_sizes[:, None] / (group_sizes.sum() / total + dispersions[big])
    tails[big] = special.betainc(shapes, shapes[::-1], (totals[:, big] + 0.5) / total).min(axis=0)
    return np.asarray(np.minimum(2 * tails, 1))


def _beta_binomial_tail(own: Floats, other: Floats, own_size: Floats, other_size: Floats) -> Floats:
    """The chance that a group has `own` of the counts or fewer."""
    ratios = np.empty(own.size)
    own, other, own_size, other_size = map(np.ascontiguousarray, (own, other, own_size, other_size))
    _tail_over_last_term(own, other, own_size, other_size, ratios)
    log_choices = -special.betaln(own + 1, other + 1) - np.log(own + other + 1)
    log_last = log_choices + special.betaln(own + own_size, other + other_size) - special.betaln(own_size, other_size)
    return np.asarray(np.exp(log_last + np.log(ratios)))


@kernel_in_place
def _tail_over_last_term(own: Floats, other: Floats, own_size: Floats, other_size: Floats, ratios: Floats) -> None:
    for gene in range(own.size):
        here, there, term, total = own[gene], other[gene], 1.0, 1.0
        while here > 0 and term > 1e-15 * total:
            term *= here * (there + other_size[gene]) / ((there + 1) * (here - 1 + own_size[gene]))
            total += term
            here, there = here - 1, there + 1
        ratios[gene] = total
