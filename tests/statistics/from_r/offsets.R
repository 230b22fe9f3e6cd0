# Rscript offsets.R, in this folder: fractional counts with effective lengths, as tximport hands them on.
suppressPackageStartupMessages({
  library(DESeq2)
  library(edgeR)
})
set.seed(11)
samples <- data.frame(condition = factor(rep(c("control", "treated"), 4)), row.names = paste0("s", 1:8))
genes <- sprintf("g%03d", 1:200)
shifts <- outer(rnorm(200, 0, 0.4), samples$condition == "treated") + rnorm(1600, 0, 0.1)
lengths <- matrix(round(runif(200, 500, 3000) * exp(shifts), 1), 200, dimnames = list(genes, rownames(samples)))
means <- exp(rnorm(200, 4.5, 2) + shifts) %*% diag(runif(8, 0.5, 2))
counts <- round(rnbinom(1600, mu = means, size = 1 / (0.05 + 2 / means)) * runif(1600, 0.9, 1), 2) + 0 * lengths

imported <- list(counts = counts, length = lengths, abundance = counts / lengths, countsFromAbundance = "no")
wald <- results(DESeq(DESeqDataSetFromTximport(imported, samples, ~condition), quiet = TRUE))

# The recipe of tximport's vignette, on the genes that pass the filter.
kept <- filterByExpr(counts, group = samples$condition)
relative <- lengths[kept, ] / exp(rowMeans(log(lengths[kept, ])))
corrected <- counts[kept, ] / relative
y <- scaleOffset(DGEList(counts[kept, ]), log(t(t(relative) * calcNormFactors(corrected) * colSums(corrected))))
design <- model.matrix(~condition, samples)
lrt <- glmLRT(glmFit(estimateDisp(y, design), design))$table

save <- function(table, name) write.table(table, gzfile(name), sep = "\t", quote = FALSE, row.names = FALSE, na = "")
save(data.frame(gene_id = genes, counts), "offsets_counts.tsv.gz")
save(data.frame(gene_id = genes, lengths), "offsets_lengths.tsv.gz")
save(rbind(
  data.frame(method = "deseq2", gene_id = genes, mean_count = wald$baseMean, log2fc = wald$log2FoldChange, pvalue = wald$pvalue),
  data.frame(method = "edger_lrt", gene_id = genes[kept], mean_count = NA, log2fc = lrt$logFC, pvalue = lrt$PValue)
), "offsets.tsv.gz")
