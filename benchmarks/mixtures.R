# Times limma, edgeR and DESeq2 on a titration, without start-up or reading. benchmarks/mixtures.py calls it:
#
#   Rscript mixtures.R COUNTS SAMPLES TARGET:REFERENCE...
#
# It prints lines of a name and a number: seconds, and what is needed to check that both sides agree.

suppressPackageStartupMessages({
  library(edgeR)
  library(DESeq2)
})
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.delim(arguments[2])
counts <- as.matrix(read.delim(arguments[1], row.names = 1, check.names = FALSE))[, samples$sample_id]
say <- function(name, value) cat(name, "\t", format(value, digits = 12), "\n", sep = "")
best_of <- function(times, call) min(replicate(times, system.time(call())[["elapsed"]]))

expressed <- function() counts[rowSums(cpm(counts) > 1) >= min(table(samples$condition)), ]
# voom's values, without the time that its weights would take.
log_cpm <- function() {
  kept <- expressed()
  t(log2(t(kept + 0.5) / (colSums(kept) * calcNormFactors(kept) + 1) * 1e6))
}
values <- log_cpm()
say("mean_abs_m", mean(abs(fitmixture(values, samples$proportion)$M)))
say("model_seconds", best_of(5, function() fitmixture(values, samples$proportion)))
say("fit_seconds", best_of(3, function() fitmixture(log_cpm(), samples$proportion)))

calls <- function(kept, comparison) {
  levels <- rev(strsplit(comparison, ":")[[1]])
  used <- samples$condition %in% levels
  condition <- factor(samples$condition[used], levels)
  design <- model.matrix(~condition)
  scaled <- calcNormFactors(DGEList(kept[, used], group = condition))
  moderated <- function(weighted) eBayes(lmFit(weighted, design))$p.value[, 2]
  adjusted <- lapply(list(
    edger_exact = exactTest(suppressMessages(estimateDisp(scaled)))$table$PValue,
    edger_lrt = glmLRT(glmFit(estimateDisp(scaled, design), design))$table$PValue,
    voom = moderated(voom(scaled, design)),
    voom_qw = moderated(voomWithQualityWeights(scaled, design))
  ), p.adjust, "BH")
  fitted <- DESeq(DESeqDataSetFromMatrix(kept[, used], data.frame(condition), ~condition), quiet = TRUE)
  vapply(c(adjusted, deseq2 = list(results(fitted)$padj)), function(padj) sum(padj < 0.05, na.rm = TRUE), 0)
}
# The first call loads code and caches methods.
invisible(suppressMessages(calls(head(expressed(), 200), arguments[3])))
seconds <- system.time(found <- sapply(arguments[-(1:2)], calls, kept = expressed(), simplify = FALSE))[["elapsed"]]
say("methods_seconds", seconds)
for (comparison in names(found)) for (method in names(found[[comparison]])) {
  say(paste(comparison, method), found[[comparison]][[method]])
}
