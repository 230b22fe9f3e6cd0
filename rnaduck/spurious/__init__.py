"""Finds the loci that only look expressed: the passes over a study's reads that feed `udfs/spurious`."""
