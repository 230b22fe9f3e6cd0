# Simulates small studies and stores what R makes of them: Rscript make.R [FOLDER [SEED]]
# The stored files are from R 4.2.2, limma 3.54.1, edgeR 3.40.2 and DESeq2 1.38.3.
suppressPackageStartupMessages(library(edgeR))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- if (length(arguments) > 0) arguments[1] else "."
set.seed(if (length(arguments) > 1) as.integer(arguments[2]) else 1)

stored <- list()
store <- function(name, ...) stored[[name]] <<- rbind(stored[[name]], data.frame(..., row.names = NULL))

samples <- data.frame(
  sample_id = sprintf("s%02d", 1:12), condition = rep(c("control", "treated"), 6),
  genotype = factor(rep(c("ko", "WT"), each = 6), c("ko", "WT")), batch = rep(rep(1:3, each = 2), 2), donor = rep(letters[1:6], each = 2),
  age = round(runif(12, 20, 70), 1))
store("samples", samples)

simulate <- function(set, genes, log_mean, dispersion) {
  change <- outer(rnorm(genes) * (runif(genes) < 0.3), samples$condition == "treated")
  mean <- outer(exp(rnorm(genes, log_mean, 1.5)), runif(12, 0.5, 2)) * 2^change
  counts <- matrix(rnbinom(genes * 12, mu = mean, size = 1 / dispersion), genes,
                   dimnames = list(sprintf("g%03d", 1:genes), samples$sample_id))
  store("counts", set, gene_id = rownames(counts), counts)
  for (method in c("TMM", "RLE", "upperquartile"))
    store("factors", set, method, sample_id = colnames(counts), value = calcNormFactors(counts, method = method))
  store("factors", set, method = "deseq2", sample_id = colnames(counts),
        value = DESeq2::estimateSizeFactorsForMatrix(counts))
  counts
}
sets <- list(
  usual = simulate("usual", 120, 3.5, 0.3 * rchisq(120, 4) / 4),
  even = simulate("even", 60, 6, 1e-6),     # the prior has infinite degrees of freedom
  sparse = simulate("sparse", 80, 1, 0.1),  # many ties
  tiny = simulate("tiny", 9, 4, 0.1))

test <- function(case, formula, coef, set = "usual", group = samples$condition, filter = TRUE, lfc = 0) {
  counts <- sets[[set]]
  design <- model.matrix(formula, samples)
  keep <- if (!filter) rowSums(counts) > 0 else if (is.null(group)) filterByExpr(counts, design) else
    filterByExpr(counts, group = group)
  fit <- lmFit(voom(calcNormFactors(DGEList(counts[keep, ])), design), design)
  top <- if (lfc > 0) topTreat(treat(fit, lfc = lfc), coef, number = Inf) else topTable(eBayes(fit), coef, number = Inf)
  single <- length(coef) == 1
  store("voom", case, set, gene_id = rownames(top), log2fc = if (single) top$logFC else NA,
        stat = if (single) top$t else top$F, pvalue = top$P.Value, padj = top$adj.P.Val)
}
for (set in names(sets)) test(set, ~ condition, "conditiontreated", set)
test("unfiltered", ~ condition, "conditiontreated", "sparse", filter = FALSE)
test("paired", ~ donor + condition, "conditiontreated")
test("covariates", ~ factor(batch) + log(age) + condition, "conditiontreated")
test("slope", ~ age, "age", group = NULL)
test("within", ~ relevel(genotype, "WT") * condition, "conditiontreated")
test("interaction", ~ genotype * condition, 4)
test("joint", ~ factor(batch) + condition, 2:3)
test("joint_even", ~ factor(batch) + condition, 2:3, "even")
test("threshold", ~ condition, "conditiontreated", lfc = 0.5)

for (design in c("~ 1", "~ 0 + condition + genotype", "~ age + genotype - 1", "~ genotype * condition * age",
                 "~ genotype / condition", "~ 0 + genotype:condition", "~ genotype:age + condition",
                 "~ (factor(batch) + genotype) * condition - genotype:condition", "~ condition:genotype + genotype",
                 "~ factor(batch) * genotype", "~ scale(age) + sqrt(age) + log2(batch)")) {
  x <- model.matrix(as.formula(design), samples)
  store("designs", design, sample_id = samples$sample_id[t(row(x))], coefficient = colnames(x), value = c(t(x)))
}

for (name in names(stored)) {
  table <- stored[[name]]
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 10) else column)
  write.table(table, gzfile(file.path(folder, paste0(name, ".tsv.gz"))), sep = "\t", quote = FALSE, na = "",
              row.names = FALSE)
}
