"""Fits scikit-learn's classifiers, cross-validates them by gene family, and writes them down as plain data."""

from typing import Any, NamedTuple

import numpy as np

from rnaduck.errors import RnaduckError
from rnaduck.udfs.experiment import Floats, Mask
from rnaduck.udfs.spurious.classifier import Classifier, squashed
from rnaduck.udfs.spurious.features import Columns
from rnaduck.udfs.spurious.loci import Longs

try:
    from sklearn import ensemble, linear_model, metrics, model_selection, preprocessing, svm, tree
except ImportError:
    raise RnaduckError("Training needs scikit-learn: pip install 'rnaduck[train]'.") from None

CLASSIFIERS = ("forest", "tree", "svm")
_FOLDS = 4
# The limit on leaves keeps the file small.
_TREE = {"min_samples_leaf": 5, "max_leaf_nodes": 200, "random_state": 0}


class Validation(NamedTuple):
    """On the linked genes of families that the classifier did not see."""

    threshold: float
    precision: float
    recall: float
    false_removals: float
    auc: float


def estimator_for(kind: str) -> Any:
    if kind == "svm":
        return svm.LinearSVC(dual=False, random_state=0)
    return (
        ensemble.RandomForestClassifier(100, max_samples=0.5, **_TREE)
        if kind == "forest"
        else tree.DecisionTreeClassifier(**_TREE)
    )


def fit(estimator: Any, columns: Columns, labels: Mask) -> dict[str, Any]:
    """What `Classifier.from_data` reads, with a threshold of a half."""
    rows, data = np.stack(list(columns.values()), axis=1), {"features": list(columns), "threshold": 0.5}
    if not isinstance(estimator, svm.LinearSVC):
        estimator.fit(rows, labels)
        return data | {"trees": [_tree_data(one.tree_) for one in getattr(estimator, "estimators_", [estimator])]}
    scaler = preprocessing.StandardScaler()
    scaled = scaler.fit_transform(squashed(rows))
    margins = estimator.fit(scaled, labels).decision_function(scaled)
    # Platt's scaling makes a probability of the margin.
    platt = linear_model.LogisticRegression().fit(margins[:, None], labels)
    weights = platt.coef_[0, 0] * estimator.coef_[0] / scaler.scale_
    intercept = platt.coef_[0, 0] * estimator.intercept_[0] + platt.intercept_[0] - weights @ scaler.mean_
    return data | {"weights": weights.tolist(), "intercept": float(intercept)}


def validate(
    kind: str, columns: Columns, labels: Mask, families: Longs, is_gene: Mask, false_removals: float
) -> Validation:
    """The threshold is the lowest from a half up that flags no more than this share of expressed genes."""
    if min(len(np.unique(families[labels & is_gene])), len(np.unique(families[~labels & is_gene]))) < 2 * _FOLDS:
        raise RnaduckError(
            f"Only {labels.sum():,} spurious and {(~labels).sum():,} expressed loci share reads, in too few families "
            "to learn from. Simulate more fragments or rounds, or use the default model."
        )
    scores: Floats = np.empty(len(labels))
    for train, test in model_selection.GroupKFold(_FOLDS).split(labels, groups=families):
        fitted = fit(estimator_for(kind), {name: column[train] for name, column in columns.items()}, labels[train])
        scores[test] = Classifier.from_data(fitted).predict({name: column[test] for name, column in columns.items()})
    scores, labels = scores[is_gene], labels[is_gene]
    threshold = max(0.5, float(np.quantile(scores[~labels], 1 - false_removals, method="higher")))
    flagged = scores > threshold
    precision = float(labels[flagged].sum() / max(flagged.sum(), 1))
    auc = float(metrics.roc_auc_score(labels, scores))
    return Validation(threshold, precision, float(flagged[labels].mean()), float(flagged[~labels].mean()), auc)


def _tree_data(nodes: Any) -> dict[str, list[Any]]:
    is_leaf = nodes.children_left < 0
    # Features are compared as float32, so the nearest one below a threshold decides alike, in fewer digits.
    narrow = nodes.threshold.astype(np.float32)
    narrow = np.where(narrow > nodes.threshold, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    return {
        "feature": np.where(is_leaf, -1, nodes.feature).tolist(),
        "threshold": [0 if leaf else float(str(value)) for leaf, value in zip(is_leaf, narrow, strict=True)],
        "left": nodes.children_left.tolist(),
        "right": nodes.children_right.tolist(),
        "probability": (is_leaf * nodes.value[:, 0, 1] / nodes.value[:, 0].sum(axis=1)).round(4).tolist(),
    }
