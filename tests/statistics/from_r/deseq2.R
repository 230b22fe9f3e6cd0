# Simulates small studies and stores what DESeq2 and DEXSeq make of them: Rscript deseq2.R [FOLDER [SEED]]
# The stored files are from R 4.2.2, DESeq2 1.38.3 and DEXSeq 1.44.0.
suppressPackageStartupMessages(library(DEXSeq))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- if (length(arguments) > 0) arguments[1] else "."
set.seed(if (length(arguments) > 1) as.integer(arguments[2]) else 1)

stored <- list()
store <- function(name, ...) stored[[name]] <<- rbind(stored[[name]], data.frame(..., row.names = NULL))

samples <- data.frame(
  sample_id = sprintf("s%02d", 1:16), condition = rep(c("control", "treated"), 8),
  genotype = rep(c("ko", "wt"), each = 8), donor = rep(letters[1:8], each = 2), age = round(runif(16, 20, 70), 1),
  dose = c(rep(c("none", "high"), 3), "low", "low", rep("none", 7), "low"), stringsAsFactors = TRUE)
store("samples", samples)

simulate <- function(genes, log_mean, dispersion_at, changed = 0.3, outliers = 0) {
  level <- exp(rnorm(genes, log_mean, 2))
  change <- outer(1.5 * rnorm(genes) * (runif(genes) < changed), samples$condition == "treated")
  mean <- outer(level, runif(16, 0.5, 2)) * 2^change
  counts <- matrix(rnbinom(genes * 16, mu = mean, size = exp(rnorm(genes, 0, 0.7)) / dispersion_at(level)), genes,
                   dimnames = list(sprintf("g%04d", 1:genes), samples$sample_id))
  wild <- sample(length(counts), outliers)
  counts[wild] <- 40 * (counts[wild] + 5)
  counts
}
sets <- list(
  usual = simulate(300, 3, function(level) 0.05 + 1 / level, outliers = 25),
  rising = simulate(200, 7, function(level) 0.002 * sqrt(level)),  # the parametric trend cannot fit this
  null = simulate(600, 4, function(level) 0.05 + 1 / level, changed = 0))
sets$usual[1:20, ] <- 0
sets$usual[1, 3] <- 500                              # nothing is left once this is replaced
sets$usual[2, samples$dose == "low"] <- c(30, 41, 52)  # none in the two other groups
sets$usual[3, samples$condition == "treated"] <- rpois(8, 50)
for (set in names(sets)) store("counts", set, gene_id = rownames(sets[[set]]), sets[[set]])

test <- function(case, formula, ..., set = "usual", n = 16, reduced = NULL, lengths = NULL) {
  data <- suppressMessages(DESeqDataSetFromMatrix(sets[[set]][, 1:n], droplevels(samples[1:n, ]), formula))
  if (!is.null(lengths)) assay(data, "avgTxLength", withDimnames = FALSE) <- lengths
  data <- if (is.null(reduced)) DESeq(data, quiet = TRUE) else DESeq(data, "LRT", reduced = reduced, quiet = TRUE)
  found <- results(data, ...)
  store("tests", case, set, n, gene_id = rownames(found), mean_count = found$baseMean,
        log2fc = found$log2FoldChange, pvalue = found$pvalue, padj = found$padj,
        iterations = mcols(data)$betaIter)
}
test("replaced", ~ condition)
test("flagged", ~ condition, n = 8)
test("partly_replaced", ~ dose, contrast = c("dose", "high", "none"))
test("paired", ~ donor + condition)
test("three_df", ~ donor + condition, n = 8)
test("slope", ~ condition + age, name = "age")
test("interaction", ~ genotype * condition, reduced = ~ genotype + condition)
test("joint", ~ dose, reduced = ~ 1)
test("threshold", ~ condition, lfcThreshold = 0.5)
test("offsets", ~ condition, lengths = 2 + sin(outer(1:300, 1:16)))
test("local_trend", ~ condition, set = "rising")
test("null", ~ condition, set = "null", n = 6)
for (set in c("usual", "rising")) {
  values <- suppressMessages(varianceStabilizingTransformation(sets[[set]]))
  store("vst", set, gene_id = rownames(values), s01 = values[, 1])
}

genes <- rep(1:50, sample(1:8, 50, replace = TRUE))
usage <- outer(rnorm(length(genes)) * (runif(length(genes)) < 0.15), samples$condition[1:8] == "treated")
mean <- exp(rnorm(50, 4, 1)[genes] + rnorm(length(genes)) + matrix(rnorm(400, 0, 0.3), 50)[genes, ] + usage)
exons <- matrix(rnbinom(length(mean), mu = mean, size = 1 / (0.02 + 1 / rowMeans(mean))), ncol = 8,
                dimnames = list(NULL, samples$sample_id[1:8]))
exons[c(5, 40), ] <- 0
ids <- data.frame(gene_id = sprintf("g%02d", genes), exon_id = sprintf("E%03d", seq_along(genes)))
data <- DEXSeqDataSet(exons, droplevels(samples[1:8, "condition", drop = FALSE]), ~ sample + exon + condition:exon,
                      ids$exon_id, ids$gene_id)
found <- DEXSeq(data)
store("exons", ids, exons, log2fc = found$log2fold_treated_control, pvalue = found$pvalue, padj = found$padj,
      gene_padj = perGeneQValue(found)[ids$gene_id])

for (name in names(stored)) {
  table <- stored[[name]]
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 7) else column)
  file <- gzfile(file.path(folder, paste0("deseq2_", name, ".tsv.gz")), "w")
  write.table(table, file, sep = "\t", quote = FALSE, row.names = FALSE, na = "")
  close(file)
}
