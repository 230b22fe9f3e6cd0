# Rscript findings.R COUNTS OUTPUT: DESeq2 with its defaults on featureCounts' table, whose files are named by condition.
suppressPackageStartupMessages(library(DESeq2))
arguments <- commandArgs(trailingOnly = TRUE)
counts <- read.delim(arguments[1], comment.char = "#", row.names = 1, check.names = FALSE)[-(1:5)]
samples <- data.frame(condition = factor(ifelse(grepl("treated_", colnames(counts)), "treated", "control")))
found <- results(DESeq(DESeqDataSetFromMatrix(counts, samples, ~condition), quiet = TRUE))
table <- data.frame(gene_id = rownames(found), log2fc = found$log2FoldChange, padj = found$padj)
write.csv(table, arguments[2], row.names = FALSE, na = "")
