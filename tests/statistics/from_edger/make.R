# Simulates small studies and stores what edgeR makes of them: Rscript make.R [FOLDER [SEED]]
# The stored files are from R 4.2.2, edgeR 3.40.2 and limma 3.54.1.
suppressPackageStartupMessages(library(edgeR))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- if (length(arguments) > 0) arguments[1] else "."
set.seed(if (length(arguments) > 1) as.integer(arguments[2]) else 1)

stored <- list()
store <- function(name, ...) stored[[name]] <<- rbind(stored[[name]], data.frame(..., row.names = NULL))

samples <- data.frame(
  sample_id = sprintf("s%02d", 1:12), condition = rep(c("control", "treated"), 6),
  tissue = rep(c("gut", "liver", "skin"), c(3, 4, 5)), donor = rep(letters[1:6], each = 2),
  age = round(runif(12, 20, 70), 1))
store("samples", samples)

simulate <- function(set, genes, log_mean, dispersion, share = 1) {
  treated <- samples$condition == "treated"
  mean <- outer(exp(rnorm(genes, log_mean, 1.5)), runif(12, 0.5, 2)) * 2^outer(rnorm(genes) * (runif(genes) < 0.3), treated)
  mean[1:2, treated] <- mean[3, !treated] <- mean[4, 1:2] <- 0
  counts <- matrix(round(share * rnbinom(genes * 12, mu = mean, size = 1 / dispersion), 2), genes,
                   dimnames = list(sprintf("g%03d", 1:genes), samples$sample_id))
  store("counts", set, gene_id = rownames(counts), counts)
  counts
}
sets <- list(
  usual = simulate("usual", 120, 4.5, 0.4 / rchisq(120, 5)),
  even = simulate("even", 60, 6, 1e-6),  # Poisson: the bound on the F-test holds, and the prior is infinite
  sparse = simulate("sparse", 80, 0, 0.5),
  tiny = simulate("tiny", 9, 4, 0.1),
  fractional = simulate("fractional", 60, 4, 0.1, runif(60 * 12, 0.7, 1)))
log_offsets <- matrix(round(rnorm(120 * 12, sd = 0.3), 2), 120, dimnames = dimnames(sets$usual))
store("offsets", gene_id = rownames(log_offsets), log_offsets)

prepare <- function(set, group, design = NULL, offsets = FALSE) {
  counts <- sets[[set]]
  keep <- if (set == "sparse") rowSums(counts) > 0 else filterByExpr(counts, design, group)
  y <- calcNormFactors(DGEList(counts[keep, ], group = group))
  if (offsets) {
    centred <- (log_offsets - rowMeans(log_offsets))[keep, ]
    sizes <- calcNormFactors(y$counts / exp(centred)) * colSums(y$counts / exp(centred))
    y$offset <- t(t(centred) + log(sizes) - mean(log(sizes)) + mean(log(y$samples$lib.size)))
  }
  y
}
result <- function(case, set, method, table, stat = NA) {
  store("tests", case, set, method, gene_id = rownames(table), log2fc = if (is.null(table[["logFC"]])) NA else table$logFC,
        stat = if (is.null(stat)) NA else stat, pvalue = table$PValue)
}

glm <- function(case, formula, coef, set = "usual", group = samples$condition, lfc = 0, contrast = NULL, offsets = FALSE) {
  design <- model.matrix(formula, samples)
  y <- estimateDisp(prepare(set, group, if (is.null(group)) design, offsets), design)
  if (case %in% names(sets)) {
    store("dispersions", set, gene_id = rownames(y), abundance = y$AveLogCPM, trend = y$trended.dispersion,
          final = y$tagwise.dispersion, common = y$common.dispersion,
          genewise = estimateDisp(y, design, prior.df = 0)$tagwise.dispersion)
  }
  lrt <- if (lfc > 0) glmTreat(glmFit(y, design), coef, contrast, lfc) else glmLRT(glmFit(y, design), coef, contrast)
  ql <- if (lfc > 0) glmTreat(glmQLFit(y, design), coef, contrast, lfc) else glmQLFTest(glmQLFit(y, design), coef, contrast)
  result(case, set, "edger_lrt", lrt$table, lrt$table[["LR"]])
  result(case, set, "edger_ql", ql$table, ql$table[["F"]])
}
exact <- function(case, set, group = samples$condition, pair = 1:2) {
  result(case, set, "edger_exact", exactTest(suppressMessages(estimateDisp(prepare(set, group))), pair)$table)
}
for (set in names(sets)) {
  glm(set, ~ condition, 2, set)
  exact(set, set)
}
exact("three_groups", "usual", samples$tissue, c("skin", "gut"))
glm("paired", ~ donor + condition, 7)
glm("paired_sparse", ~ donor + condition, 7, "sparse")
glm("slope", ~ age, 2, group = NULL)
glm("contrast", ~ 0 + tissue, NULL, group = samples$tissue, contrast = c(1, -0.5, -0.5))
glm("joint", ~ tissue + condition, 2:3)
glm("threshold", ~ condition, 2, lfc = 0.5)
glm("threshold_even", ~ condition, 2, "even", lfc = 0.1)
glm("threshold_contrast", ~ tissue, NULL, group = samples$tissue, contrast = c(0, 1, -1), lfc = 0.3)
glm("offsets", ~ condition, 2, offsets = TRUE)

# The rows serve as exons, three to a gene.
for (set in c("usual", "sparse", "even")) {
  # Paired, the Poisson set's trend is under 1e-4, where edgeR's deviance of large counts is far from the true one.
  design <- model.matrix(if (set == "even") ~ condition else ~ donor + condition, samples)
  y <- estimateDisp(prepare(set, samples$condition), design, robust = TRUE)
  ids <- data.frame(gene_id = sprintf("G%02d", as.integer(substring(rownames(y), 2)) %/% 3), exon_id = rownames(y))
  y$genes <- ids
  found <- diffSpliceDGE(glmQLFit(y, design, robust = TRUE), geneid = "gene_id", exonid = "exon_id", verbose = FALSE)
  store("exons", set, found$genes, log2fc = found$coefficients / log(2), stat = found$exon.F, pvalue = found$exon.p.value)
  store("genes", set, gene_id = found$gene.genes$gene_id, stat = drop(found$gene.F), pvalue = drop(found$gene.p.value),
        simes = drop(found$gene.Simes.p.value))
}

for (case in c("varied", "alike")) {
  df <- sample(c(0, 2, 4, 4, 9), 100, TRUE)
  covariate <- round(rnorm(100), 2)
  truth <- if (case == "varied") 6 / rchisq(100, 6) else 1
  variances <- signif(truth * qchisq(sample(ppoints(100, 0) * 0.9 + 0.05), df) / pmax(df, 1) * rep(c(30, 1), c(3, 97)), 6)
  store("moderation", case, variances, df, covariate, plain = squeezeVar(variances, df)$var.post,
        trended = squeezeVar(variances, df, covariate)$var.post, robust = squeezeVar(variances, df, robust = TRUE)$var.post)
}

for (name in names(stored)) {
  table <- stored[[name]]
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 7) else column)
  write.table(table, gzfile(file.path(folder, paste0(name, ".tsv.gz"))), sep = "\t", quote = FALSE, na = "",
              row.names = FALSE)
}
