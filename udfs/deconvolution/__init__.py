"""The share of a second source in samples that are mixed with a known one, and that source's expression."""
