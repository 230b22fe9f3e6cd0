"""DESeq2 (Love, Huber and Anders 2014). Arrays are samples by genes, as in `negative_binomial`."""
