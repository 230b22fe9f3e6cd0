"""Titrations of two RNA sources: their model, and comparisons whose truth it gives."""
