# Data sets from R's own packages, and what cv.glmnet says about a data set. Nothing here comes from pyglmsens.
suppressMessages(library(glmnet))

#' The complete rows of a data set as x and y. `response` is evaluated in it, and its variables are not inputs.
real_data <- function(package, name, response, drop) {
  table <- as.data.frame(getExportedValue(package, name))
  response <- str2lang(response)
  table <- droplevels(stats::na.omit(table[setdiff(names(table), drop)]))
  y <- eval(response, table)
  if (is.factor(y) || is.character(y)) y <- as.integer(factor(y))
  x <- stats::model.matrix(~., table[setdiff(names(table), all.vars(response))])[, -1]
  list(x = x, y = y + 0)
}

cross_validated <- function(x, y, arguments, sparse, seed) {
  set.seed(seed)
  if (sparse) x <- methods::as(x, "CsparseMatrix")
  cv <- suppressWarnings(do.call(cv.glmnet, c(list(x, y), arguments)))
  fit <- cv$glmnet.fit
  printed <- function(result) {
    result$call <- NULL
    paste(trimws(utils::capture.output(print(result))[-(1:3)], "right"), collapse = "\n")
  }
  blocks <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  list(
    lambdas = fit$lambda, passes = fit$npasses, index = as.vector(cv$index), cvm = cv$cvm,
    beta = unlist(lapply(blocks, function(block) as.vector(t(as.matrix(block)))), use.names = FALSE),
    printed_path = printed(fit), printed_cv = printed(cv)
  )
}
