# Rscript degradation.R FOLDER CORES OUTPUT: times DegNorm's degnorm() on the folder's runs and counts, and writes its DI.
suppressPackageStartupMessages({ library(DegNorm); library(data.table) })
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) read.delim(file.path(arguments[1], paste0(name, ".tsv.gz")))

counts <- with(read("counts"), tapply(count, list(gene_id, sample_id), sum))
runs <- read("coverage")
curves <- lapply(split(runs, runs$gene_id)[rownames(counts)], function(gene) {
  samples <- split(gene, gene$sample_id)[colnames(counts)]
  do.call(rbind, lapply(samples, function(own) with(own, rep(depth, stop - start + 1))))
})
# degnorm() would leave one of the machine's cores idle, and start fresh workers for each pass, which load the package.
workers <- parallel::makeCluster(as.integer(arguments[2]))
invisible(parallel::clusterEvalQ(workers, suppressPackageStartupMessages(library(DegNorm))))
imports <- parent.env(asNamespace("DegNorm"))
for (name in c("makeCluster", "stopCluster")) unlockBinding(name, imports)
imports$makeCluster <- function(...) workers
imports$stopCluster <- function(...) NULL
seconds <- system.time(fit <- degnorm(read_coverage = curves, counts = as.data.frame(counts)))
di <- as.matrix(fit$DI)
fwrite(data.table(sample_id = colnames(counts)[col(di)], gene_id = rownames(di)[row(di)], di = as.vector(di)), arguments[3])
cat("\n", seconds[["elapsed"]], "\n")
