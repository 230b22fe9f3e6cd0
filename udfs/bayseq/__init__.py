"""baySeq (Hardcastle and Kelly 2010): posterior probabilities of change, with all genes' estimates as the prior."""
