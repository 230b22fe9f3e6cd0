"""The methods of edgeR 3.40, written from its papers and manual."""
