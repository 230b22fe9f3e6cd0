"""Degradation, read from each gene's coverage: DegNorm's estimator and our own. See docs/methods/degradation.md."""
