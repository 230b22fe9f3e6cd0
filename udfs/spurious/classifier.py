"""A trained classifier as plain numbers, which predicts without scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..experiment import Floats

_LEAF = -1


@dataclass(frozen=True)
class Tree:
    """One value for each node. A child comes after its parent, and a leaf has -1 for both."""

    feature: np.typing.NDArray[np.int64]
    threshold: np.typing.NDArray[np.float32]
    left: np.typing.NDArray[np.int64]
    right: np.typing.NDArray[np.int64]
    probability: Floats

    def predict(self, rows: np.typing.NDArray[np.float32]) -> Floats:
        nodes = np.zeros(len(rows), np.int64)
        while len(moving := np.flatnonzero(self.left[nodes] != _LEAF)):
            at = nodes[moving]
            nodes[moving] = np.where(
                rows[moving, self.feature[at]] <= self.threshold[at], self.left[at], self.right[at]
            )
        return self.probability[nodes]


@dataclass(frozen=True)
class Classifier:
    """Trees whose leaves are averaged, or else the logistic of a weighted sum of `squashed` features."""

    features: list[str]
    threshold: float
    trees: list[Tree]
    weights: Floats
    intercept: float

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Classifier":
        """Raises ValueError, KeyError or TypeError if it is not one."""
        features, weights = list(map(str, data["features"])), np.array(data.get("weights", []), np.float64)
        trees = [_tree(tree, len(features)) for tree in data.get("trees", [])]
        if not trees and weights.shape != (len(features),):
            raise ValueError("it has neither trees nor a weight for each feature")
        return cls(features, float(data["threshold"]), trees, weights, float(data.get("intercept", 0)))

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        rows = np.stack([columns[name] for name in self.features], axis=1)
        if not self.trees:
            return np.asarray(0.5 + 0.5 * np.tanh((squashed(rows) @ self.weights + self.intercept) / 2))
        # scikit-learn chose its thresholds between values of this precision.
        narrow = rows.astype(np.float32)
        return np.asarray(np.mean([tree.predict(narrow) for tree in self.trees], axis=0))


def squashed(rows: Floats) -> Floats:
    """Counts and ratios span orders of magnitude, which a linear model cannot follow."""
    return np.arcsinh(10 * rows)


def _tree(data: Mapping[str, Any], features: int) -> Tree:
    feature, left, right = np.array([data["feature"], data["left"], data["right"]], np.int64)
    threshold, probability = (
        np.array(data[name], np.float64).reshape(len(left)) for name in ("threshold", "probability")
    )
    inner = np.flatnonzero(left != _LEAF)
    children = np.stack([left[inner], right[inner]])
    is_sound = (children > inner) & (children < len(left)) & (feature[inner] >= 0) & (feature[inner] < features)
    if not len(left) or not is_sound.all():
        raise ValueError("a tree's nodes do not lead to leaves")
    return Tree(feature, threshold.astype(np.float32), left, right, probability)
