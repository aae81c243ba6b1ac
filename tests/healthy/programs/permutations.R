# A permutation test in forked workers.
library(parallel)
set.seed(0)
genes <- matrix(rnorm(5000 * 60), 5000)
group <- rep(c(TRUE, FALSE), 30)

largest_difference <- function(round) {
  shuffled <- sample(group)
  max(apply(genes, 1, function(gene) abs(median(gene[shuffled]) - median(gene[!shuffled]))))
}
print(quantile(unlist(mclapply(1:20, largest_difference)), 0.95))
