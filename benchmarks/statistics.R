# Times the R packages on one data set, without start-up or reading. benchmarks/statistics.py calls it:
#
#   Rscript statistics.R FOLDER DESIGN TARGET REFERENCE METHOD:EVERY...
#
# Each method gets every EVERY-th gene, and writes FOLDER/R.METHOD.tsv with id, pvalue, padj and seconds.

WARM_UP_ROWS <- 100

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
formula <- as.formula(arguments[2])
levels <- arguments[4:3]
jobs <- strsplit(arguments[-(1:4)], ":")
needs <- function(method) method %in% vapply(jobs, `[`, "", 1)
suppressPackageStartupMessages({
  library(edgeR)
  if (needs("deseq2")) library(DESeq2)
  if (needs("splice_dexseq")) library(DEXSeq)
})

table <- read.delim(file.path(folder, "matrix.tsv"), check.names = FALSE, quote = "", row.names = "id")
samples <- read.delim(file.path(folder, "sheet.tsv"), stringsAsFactors = TRUE, row.names = "sample_id")
samples$condition <- factor(samples$condition, levels)
design <- model.matrix(formula, samples)
last <- ncol(design)

prepared <- function(counts) {
  calcNormFactors(DGEList(counts[filterByExpr(counts, group = samples$condition), ], group = samples$condition))
}
answer <- function(id, pvalue, padj = p.adjust(pvalue, "BH")) data.frame(id, pvalue, padj)
of_edger <- function(test) answer(rownames(test$table), test$table$PValue)
of_voom <- function(weighted) answer(rownames(weighted), eBayes(lmFit(weighted, design))$p.value[, last])
gene_of <- function(counts) sub(":[^:]*$", "", rownames(counts))

methods <- list(
  deseq2 = function(counts) {
    found <- results(DESeq(DESeqDataSetFromMatrix(counts, samples, formula), quiet = TRUE))
    answer(rownames(found), found$pvalue, found$padj)
  },
  edger_exact = function(counts) of_edger(exactTest(suppressMessages(estimateDisp(prepared(counts))))),
  edger_lrt = function(counts) of_edger(glmLRT(glmFit(estimateDisp(prepared(counts), design), design))),
  edger_ql = function(counts) of_edger(glmQLFTest(glmQLFit(estimateDisp(prepared(counts), design), design))),
  voom = function(counts) of_voom(voom(prepared(counts), design)),
  voom_qw = function(counts) of_voom(voomWithQualityWeights(prepared(counts), design)),
  splice_voom = function(counts) {
    kept <- prepared(counts)
    test <- diffSplice(lmFit(voom(kept, design), design), gene_of(kept), rownames(kept), verbose = FALSE)
    answer(rownames(test$p.value), test$p.value[, last])
  },
  splice_edger = function(counts) {
    kept <- estimateDisp(prepared(counts), design, robust = TRUE)
    kept$genes <- data.frame(gene = gene_of(kept), id = rownames(kept))
    test <- diffSpliceDGE(glmQLFit(kept, design, robust = TRUE), geneid = "gene", exonid = "id", verbose = FALSE)
    answer(test$genes$id, test$exon.p.value)
  },
  splice_dexseq = function(counts) {
    model <- function(terms) reformulate(c("sample", "exon", sprintf("%s:exon", terms)))
    terms <- all.vars(formula)
    exons <- DEXSeqDataSet(counts, samples[terms], model(terms), sub(".*:", "", rownames(counts)), gene_of(counts))
    exons <- estimateDispersions(estimateSizeFactors(exons), quiet = TRUE)
    found <- DEXSeqResults(estimateExonFoldChanges(testForDEU(exons, reducedModel = model(head(terms, -1)))))
    answer(rownames(counts), found$pvalue, found$padj)
  }
)

for (job in jobs) {
  counts <- as.matrix(table[table$place %% as.integer(job[2]) == 0, rownames(samples)])
  # The first call loads code and caches methods, which must not be timed, let alone scaled up.
  invisible(suppressWarnings(methods[[job[1]]](head(counts[rowMeans(counts) > 20, ], WARM_UP_ROWS))))
  seconds <- c()
  while (length(seconds) < 3 && sum(seconds) < 2) {
    seconds <- c(seconds, system.time(found <- methods[[job[1]]](counts))[["elapsed"]])
  }
  path <- file.path(folder, paste0("R.", job[1], ".tsv"))
  write.table(cbind(found, seconds = min(seconds)), path, sep = "\t", quote = FALSE, row.names = FALSE, na = "")
}
