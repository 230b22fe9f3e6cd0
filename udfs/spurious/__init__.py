"""Loci that only look expressed, after GeneScissors (Zhang et al. 2013). docs/pseudogenes.md describes the method.

Positions start at 0 and ranges are half-open. They lie on one of two axes: the genome's, with the contigs end to end,
or the spliced one, with the exons of all loci end to end.
"""
