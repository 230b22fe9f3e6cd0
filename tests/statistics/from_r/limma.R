# What limma, qvalue and R's own tests make of the stored simulations: Rscript limma.R, in this folder.
# The stored files are from R 4.2.2, limma 3.54.1, edgeR 3.40.2 and qvalue 2.30.0.
suppressPackageStartupMessages(library(edgeR))
set.seed(1)
stored <- list()
store <- function(name, ...) stored[[name]] <<- rbind(stored[[name]], data.frame(..., row.names = NULL))

samples <- read.delim("samples.tsv.gz")
table <- read.delim("counts.tsv.gz")
counts <- as.matrix(table[table$set == "usual", samples$sample_id])
rownames(counts) <- table$gene_id[table$set == "usual"]
filtered <- function(use = 1:12) {
  calcNormFactors(DGEList(counts[filterByExpr(counts[, use], group = samples$condition[use]), use]))
}

weighted <- function(case, formula, coef, use = 1:12) {
  design <- model.matrix(formula, samples[use, ])
  v <- voomWithQualityWeights(filtered(use), design)
  top <- topTable(eBayes(lmFit(v, design)), coef, number = Inf)
  store("voom_qw", case, gene_id = rownames(top), log2fc = if (length(coef) == 1) top$logFC else NA, pvalue = top$P.Value)
  store("sample_weights", case, sample_id = samples$sample_id[use], weight = v$targets$sample.weights)
}
weighted("plain", ~ condition, 2)
weighted("paired", ~ donor + condition, "conditiontreated")
weighted("joint", ~ factor(batch) + condition, 2:3)
weighted("one_df", ~ condition, 2, 1:3)
weighted("lone_sample", ~ condition, 2, c(1, 2, 3, 5))

# The rows stand for exons: in genes of 1, 2, 3, ... of them.
y <- filtered()
design <- model.matrix(~ condition, samples)
gene <- rep(1:15, 1:15)[seq_len(nrow(y))]
spliced <- diffSplice(lmFit(voom(y, design), design), gene, rownames(y), verbose = FALSE)
at <- match(spliced$genes$GeneID, spliced$gene.genes$GeneID)
store("voom_splice", gene = spliced$genes$GeneID, exon = spliced$genes$ExonID, log2fc = spliced$coefficients[, 2],
      pvalue = spliced$p.value[, 2], gene_pvalue = spliced$gene.F.p.value[at, 2], simes = spliced$gene.simes.p.value[at, 2])

for (genes in c("pairwise", "common")) {
  map <- plotMDS(y, top = 30, gene.selection = genes, plot = FALSE)
  store("mds", genes, sample_id = samples$sample_id, x = map$x, y = map$y,
        x_share = map$var.explained[1], y_share = map$var.explained[2])
}
few <- counts[1:20, 1:4]
store("normalized", sample_id = colnames(few)[col(few)], gene_id = rownames(few), quantile = c(normalizeQuantiles(few)),
      log_cpm = c(cpm(calcNormFactors(DGEList(few)), log = TRUE)))

p <- signif(c(runif(150), rbeta(50, 0.2, 30), 0, 1, 0.01, 0.01), 10)
q <- qvalue::qvalue(p)
store("adjusted", p, sapply(setdiff(p.adjust.methods, "none"), p.adjust, p = p), qvalue = q$qvalues, lfdr = q$lfdr,
      smoother = q$pi0, bootstrap = qvalue::pi0est(p, pi0.method = "bootstrap")$pi0)

dir.create("limma", showWarnings = FALSE)
for (name in names(stored)) {
  table <- stored[[name]]
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 10) else column)
  write.table(table, gzfile(file.path("limma", paste0(name, ".tsv.gz"))), sep = "\t", quote = FALSE, na = "",
              row.names = FALSE)
}
