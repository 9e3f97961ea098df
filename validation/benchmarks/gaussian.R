# What R users run. Each function returns something that the benchmark checks or that proves the work was done.
suppressMessages(library(glmnet))

cross_validate <- function(x, y, seed) {
  set.seed(seed)
  cv.glmnet(x, y)$cvm
}

bootstrap_loop <- function(x, y, seed, n_boot) {
  set.seed(seed)
  rowMeans(replicate(n_boot, {
    rows <- sample(nrow(x), replace = TRUE)
    first <- cv.glmnet(x[rows, ], y[rows])
    initial <- as.vector(coef(first, s = "lambda.min"))[-1]
    if (all(initial == 0)) return(initial != 0)
    second <- cv.glmnet(x[rows, ], y[rows], penalty.factor = 1 / abs(initial))
    as.vector(coef(second, s = "lambda.min"))[-1] != 0
  }))
}
