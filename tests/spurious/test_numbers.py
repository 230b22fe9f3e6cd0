"""The p-values of mismatches, error rates, and classifiers as plain data."""

import json

import numpy as np
import pytest

from rnaduck.spurious import fitting
from rnaduck.udfs.spurious.classifier import Classifier, squashed
from rnaduck.udfs.spurious.features import spare_one
from rnaduck.udfs.spurious.mismatches import Thresholds, estimate_error_rates, mismatch_pvalues
from rnaduck.udfs.spurious.redistribution import likelihood_gains, rescued_abundances
from rnaduck.udfs.spurious.rescue import FLAWED, LOCUS_SHIFT, RESCUED, Claims
from tests.spurious import twin


@pytest.mark.parametrize(
    ("depth", "mismatches", "expected", "counts"),
    [
        (20, 1, 1.9811e-2, False),
        (20, 2, 1.8773e-4, False),
        (20, 3, 1.3135e-6, False),
        (7, 7, 1.6240e-19, False),
        (8, 8, 4.1315e-22, True),
        (20, 10, 2.7710e-24, True),
    ],
)
def test_known_pvalues(depth, mismatches, expected, counts):
    [found] = mismatch_pvalues(np.array([[depth]]), np.array([0.001]), np.array([mismatches]))
    assert found == pytest.approx(expected, rel=1e-4, abs=0)
    assert (found <= Thresholds().pvalue) == counts


def test_pvalues_of_mixed_qualities():
    random, rates = np.random.default_rng(1), np.array([0.1, 0.01, 0.0003])
    depths, mismatches = random.integers(1, 30, (3, 100)), random.integers(0, 12, 100)
    expected = [twin.pvalue(np.repeat(rates, column), k) for column, k in zip(depths.T, mismatches, strict=True)]
    assert mismatch_pvalues(depths, rates, mismatches) == pytest.approx(expected, rel=1e-8, abs=0)


def test_variants_do_not_raise_the_error_rates():
    random, rates = np.random.default_rng(2), np.array([0.05, 0.01, 0.001])
    depths = random.poisson([[3], [6], [60]], (3, 30_000)).astype(np.int32)
    wrong = random.binomial(depths, rates[:, None])
    wrong[:, ::50] = depths[:, ::50] // 2
    classes, places = np.repeat(np.indices(wrong.shape).reshape(2, -1), wrong.ravel(), axis=1)
    assert estimate_error_rates(depths, places, classes) == pytest.approx(rates, rel=0.08)


@pytest.mark.parametrize("kind", fitting.CLASSIFIERS)
def test_plain_data_predicts_as_scikit_learn_does(kind):
    random = np.random.default_rng(3)
    rows = random.lognormal(0, 2, (1200, 4)) * [1, -1, 1e4, 1e-4]
    labels = np.log(rows[:, 0] / -rows[:, 1]) + random.normal(size=len(rows)) > 0
    estimator = fitting.estimator_for(kind)
    data = fitting.fit(estimator, dict(zip("abcd", rows[:400].T, strict=True)), labels[:400])
    # Values at the thresholds, and next to them, are where precision tells.
    for row, tree in zip(rows[400:], data.get("trees", []), strict=False):
        row[tree["feature"][0]] = tree["threshold"][0] * random.choice([1, 1 + 1e-7, 1 - 1e-7])
    found = Classifier.from_data(json.loads(json.dumps(data))).predict(dict(zip("abcd", rows.T, strict=True)))
    if kind == "svm":
        trained = squashed(rows[:400])
        margins = estimator.decision_function((squashed(rows) - trained.mean(axis=0)) / trained.std(axis=0))
        assert np.corrcoef(margins, np.log(found / (1 - found)))[0, 1] == pytest.approx(1)
        assert ((found > 0.5) == (margins > 0)).mean() > 0.97
    else:
        assert found == pytest.approx(estimator.predict_proba(rows)[:, 1], abs=5e-5)


def test_a_copy_gains_nothing_from_its_parents_reads_with_errors():
    """The parent has 700 flawless fragments and 300 flawed ones, which all fit the copy. A third locus has its own."""
    copy = 1 << LOCUS_SHIFT | RESCUED
    words = np.array([0, copy, FLAWED, copy | FLAWED, 2 << LOCUS_SHIFT], np.int32)
    claims, lengths = Claims(np.array([700, 300, 5]), np.array([0, 2, 4, 5]), words), np.array([1000, 200, 500])
    abundances = rescued_abundances(claims, lengths)
    assert abundances == pytest.approx([1000, 0, 5], abs=0.01)
    parent, silent, weak = likelihood_gains(claims, lengths, abundances)
    assert parent > weak > 20 and silent < 0.01


def test_a_component_that_is_flagged_whole_keeps_its_lowest_score():
    scores = np.array([0.9, 0.7, 0.8, 0.9, 0.1, np.nan])
    assert spare_one(scores > 0.5, scores, np.array([0, 0, 0, 3, 3, 5])).tolist() == [1, 0, 1, 1, 0, 0]
