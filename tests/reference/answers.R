# What R's own cv.glmnet says about one case. Nothing here comes from pyglmsens.
suppressMessages(library(glmnet))

answers <- function(x, y, arguments, seed) {
  set.seed(seed)
  cv <- suppressWarnings(do.call(cv.glmnet, c(list(x, y, keep = TRUE), arguments)))
  fit <- cv$glmnet.fit
  between <- sqrt(fit$lambda[2] * fit$lambda[3])
  printed <- function(result) {
    result$call <- NULL
    lines <- capture.output(print(result))
    paste(trimws(lines[-(1:3)], "right"), collapse = "\n")
  }
  list(
    lambdas = fit$lambda, a0 = fit$a0, beta = as.matrix(fit$beta), df = fit$df, dev_ratio = fit$dev.ratio,
    nulldev = fit$nulldev, npasses = fit$npasses, jerr = fit$jerr, foldid = cv$foldid, cvm = cv$cvm, cvsd = cv$cvsd,
    index = as.vector(cv$index), first_preval = cv$fit.preval[1, ], between = between,
    coef_between = as.vector(coef(fit, s = between)),
    predicted_1se = as.vector(predict(cv, x[1:5, ], newoffset = arguments$offset[1:5])),
    printed_path = printed(fit), printed_cv = printed(cv),
    versions = paste(R.version.string, "with glmnet", packageVersion("glmnet"))
  )
}
