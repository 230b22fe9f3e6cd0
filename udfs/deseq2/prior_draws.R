# Writes prior_draws.txt.gz: Rscript prior_draws.R
#
# With few samples DESeq2 matches its residuals to random draws from a fixed seed, so its numbers depend on those draws.
# A row is the histogram of 10,000 draws of log(chi-squared / df) plus a normal, in 40 bins from -10 to 10. There are
# 200 rows, for the normal's variances from 0 to 8, for each of 1, 2 and 3 degrees of freedom.
histograms <- function(df) {
  set.seed(2)
  t(vapply(seq(0, 8, length.out = 200), function(variance) {
    drawn <- log(rchisq(1e4, df)) + rnorm(1e4, sd = sqrt(variance)) - log(df)
    tabulate(findInterval(drawn, seq(-10, 10, by = 0.5)), 40)
  }, integer(40)))
}
write.table(do.call(rbind, lapply(1:3, histograms)), gzfile("prior_draws.txt.gz"), row.names = FALSE, col.names = FALSE)
