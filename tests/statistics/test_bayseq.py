import numpy as np
import pytest
from scipy import optimize, special, stats

from rnaduck.udfs.bayseq import posterior
from rnaduck.udfs.bayseq.libraries import bayseq_size_factors
from rnaduck.udfs.normalization import scale
from tests.statistics.inputs import columns
from tests.statistics.test_voom import two_groups


def negative_binomial_twin(y, sizes, groups, sets):
    """One gene's estimates, as the distribution of all counts for each set."""

    def rate(samples, dispersion):
        counts, depths = y[samples], sizes[samples]
        if not counts.any():
            return 0
        return optimize.brentq(
            lambda r: ((counts - r * depths) / (1 + dispersion * r * depths)).sum(), 0, 1e3, xtol=1e-15
        )

    def excess_deviance(dispersion):
        size = 1 / dispersion
        terms = special.rel_entr(y, means) - (y + size) * np.log1p((y - means) / (means + size))
        return 2 * terms.sum() - (len(y) - 1)

    means = sum(group * sizes * (y / sizes)[group].mean() for group in groups)
    for _ in range(15):
        dispersion = optimize.brentq(excess_deviance, 1e-8, 100) if excess_deviance(1e-8) > 0 else 1e-8
        means = sum(group * sizes * rate(group, dispersion) for group in groups)
    rates = [
        rate(s, dispersion) or optimize.brentq(lambda r, s=s: np.prod(1 + r * sizes[s]) - 2, 0, 1e3, xtol=1e-15)
        for s in sets
    ]
    return [lambda y, r=r: stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * r * sizes)) for r in rates]


def normal_twin(y, sizes, groups, sets):
    def means(samples):
        return sizes * (sizes * y)[samples].sum() / (sizes**2)[samples].sum()

    deviation = np.sqrt(max(sum(((y - means(group))[group] ** 2).sum() for group in groups) / len(y), 1 / 12))
    return [lambda y, s=s: stats.norm.logpdf(y, means(s), deviation) for s in sets]


def twin(counts, labels, family):
    sizes = np.array([y[y <= np.percentile(y[y > 0], 75)].sum() for y in counts.T])
    sets = [labels == "treated", labels == "control", (labels == "treated") | (labels == "control")]
    priors = [family(y, sizes, [labels == label for label in set(labels)], sets) for y in counts]
    treated, control, both = (
        special.logsumexp([prior[index](counts)[:, samples].sum(axis=1) for prior in priors], axis=0)
        - np.log(len(counts))
        for index, samples in enumerate(sets)
    )
    penalty = np.log(sets[2].sum())
    changed = np.mean(-2 * (treated + control) + 3 * penalty < -2 * both + 2 * penalty)
    null = special.expit(np.log(1 - changed) + both - np.log(changed) - treated - control)
    return 1 - null, [null[null <= own].mean() for own in null]


@pytest.mark.parametrize(("method", "family"), [("bayseq", negative_binomial_twin), ("bayseq_norm", normal_twin)])
@pytest.mark.parametrize("third_group", [False, True])
def test_against_a_slow_twin(simulated, monkeypatch, method, family, third_group):
    monkeypatch.setattr(posterior, "_PRIORS_AT_ONCE", 7)
    simulated.execute("""
        UPDATE counts SET count = 0 WHERE gene_id < 'g004' AND sample_id[2:]::INTEGER % 2 = 0;
        UPDATE counts SET count = count * 6 WHERE gene_id BETWEEN 'g010' AND 'g020' AND sample_id[2:]::INTEGER % 2 = 0;
    """)
    if third_group:
        simulated.execute("UPDATE samples SET condition = 'other' WHERE sample_id > 's09'")
    rows = "SELECT list(count ORDER BY sample_id) AS c FROM counts GROUP BY gene_id ORDER BY gene_id"
    counts = np.array(columns(simulated, rows)["c"], float)
    probabilities, rates = twin(
        counts, np.array(columns(simulated, "FROM samples ORDER BY sample_id")["condition"]), family
    )
    found = columns(simulated, f"FROM de('treated', 'control', method := '{method}') ORDER BY gene_id")
    assert found["stat"] == pytest.approx(probabilities, abs=1e-5)
    assert found["padj"] == pytest.approx(rates, abs=1e-5)
    assert set(found["pvalue"]) == {None}
    assert all("no p-value" in note for note in found["note"])
    assert found["log2fc"][0] < 0 < found["log2fc"][10]


def simulate(seed, genes, replicates, changed_share):
    random = np.random.default_rng(seed)
    changed = random.random(genes) < changed_share
    log2fc = changed * random.choice([-1, 1], genes) * random.uniform(1, 3, genes)
    means = np.exp(random.normal(4.5, 1.5, (genes, 1))) * 2 ** np.outer(log2fc, [-0.5, 0.5] * replicates)
    shapes = 1 / random.gamma(4, 0.02, (genes, 1))
    counts = random.negative_binomial(shapes, shapes / (shapes + means * random.uniform(0.7, 1.4, 2 * replicates)))
    seen = counts.any(axis=1)
    return scale(counts[seen].astype(float), None, bayseq_size_factors), changed[seen]


# The normal model does not fit counts, and makes about twice the false discoveries that it promises.
@pytest.mark.parametrize(("test", "bound"), [(posterior.bayseq_test, 0.075), (posterior.bayseq_norm_test, 0.13)])
def test_false_discoveries_on_simulated_truth(test, bound):
    scaled, changed = simulate(1, 3000, 5, 0.2)
    called = test(scaled, two_groups(5)).columns["padj"] < 0.05
    assert np.mean(~changed[called]) < bound
    assert np.mean(called[changed]) > 0.8


def test_a_sample_of_priors_gives_nearly_the_same(monkeypatch):
    scaled, _ = simulate(2, 2000, 3, 0.2)
    everything = posterior.bayseq_test(scaled, two_groups(3)).columns["stat"]
    monkeypatch.setattr(posterior, "MOST_PRIORS", 1000)
    assert 0 < np.abs(posterior.bayseq_test(scaled, two_groups(3)).columns["stat"] - everything).mean() < 0.02
