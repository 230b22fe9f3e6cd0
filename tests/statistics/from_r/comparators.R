# The TIN correction with R's loess, and RUVg and RUVr (Risso et al. 2014) written out with edgeR.
# Run in this folder: Rscript comparators.R
suppressMessages(library(edgeR))
sheet <- read.delim("samples.tsv.gz")
table <- read.delim("counts.tsv.gz")
table <- table[table$set == "usual", ]
counts <- as.matrix(table[, sheet$sample_id])
rownames(counts) <- table$gene_id
seen <- rowSums(counts) > 0

quartiles <- function(x) {
  q <- apply(x[rowSums(x) > 0, ], 2, quantile, 0.75)
  q / exp(mean(log(q)))
}
scaled <- function(x) sweep(x, 2, quartiles(x), "/")

# Whole numbers in half of the samples, so that there are ties.
set.seed(1)
tin <- pmin(pmax(8 * log(counts + 1) + rnorm(length(counts), 20, 12), 0), 100) * (counts > 3)
tin <- sweep(tin, 2, rep(c(0, 4), length.out = ncol(tin)), round)
by_tin <- counts
for (j in seq_len(ncol(counts))) {
  has <- tin[, j] > 0
  y <- log2(counts[has, j] + 1)
  by_tin[has, j] <- round(pmax(2^(y - fitted(loess(y ~ tin[has, j])) + median(y)) - 1, 0))
}

logs <- log1p(round(scaled(counts)))
factors <- function(x) svd(t(x - rowMeans(x)))$u[, 1:2]
corrected <- function(w) pmax(round(expm1(logs - t(w %*% qr.solve(w, t(logs))))), 0)

design <- model.matrix(~ factor(batch) + condition, sheet)
y <- DGEList(counts[seen, ], lib.size = quartiles(counts) * exp(mean(log(colSums(counts)))))
fit <- glmFit(estimateDisp(y, design), design)
deviances <- nbinomUnitDeviance(fit$counts, fit$fitted.values, matrix(fit$dispersion, sum(seen), ncol(counts)))
changed <- order(glmLRT(fit, grep("condition", colnames(design)))$table$PValue)[seq_len(sum(seen) %/% 2)]
w <- list(
  named = factors(logs[rownames(logs) <= "g040", ]),
  empirical = factors(logs[seen, ][-changed, ]),
  residual = factors(sign(fit$counts - fit$fitted.values) * sqrt(pmax(deviances, 0)))
)

store <- function(name, ...) write.table(data.frame(...), gzfile(name), sep = "\t", quote = FALSE, row.names = FALSE)
store("comparators.tsv.gz", sample_id = colnames(counts)[col(counts)], gene_id = rownames(counts), tin = c(tin),
      by_tin = signif(c(scaled(by_tin)), 9), lapply(w, function(one) c(corrected(one))))
store("ruv_factors.tsv.gz", kind = rep(names(w), each = ncol(counts)), sample_id = colnames(counts),
      w = round(do.call(rbind, w), 9))
