"""Numerical methods: arrays in, arrays out, with no files and no connection."""
