# The adaptive Lasso with three tunings. Needs glmnet_cv.R, exact_lasso.R and other_families.R.

#' The training set of each fold and, last, all rows.
training_sets <- function(x, y, weights, foldid) {
  lapply(c(seq_len(max(foldid)), 0), function(fold) {
    train <- foldid != fold
    set <- standardise(x[train, , drop = FALSE], y[train], weights[train])
    set$held <- which(!train)
    set$held_z <- t((t(x[!train, , drop = FALSE]) - set$centres) / set$scales)
    set
  })
}

#' The smallest lambda that selects nothing.
lambda_max <- function(set, factors = 1) {
  correlations <- abs(crossprod(set$z, set$y))
  max(0, (correlations / factors)[set$usable & correlations > 1e-13]) * set$y_scale
}

#' Summarise each set's standardised solutions b at the lambdas, in the form that cv_glmnet returns.
cross_validated <- function(sets, b, lambda, y, weights, foldid, equal_folds = FALSE) {
  b <- lapply(b, function(solutions) solutions[, seq_along(lambda), drop = FALSE])
  predicted <- matrix(0, length(y), length(lambda))
  for (fold in seq_len(max(foldid))) {
    predicted[sets[[fold]]$held, ] <- sets[[fold]]$y_centre + sets[[fold]]$held_z %*% b[[fold]]
  }
  fold_weights <- drop(rowsum(weights, foldid))
  losses <- t(rowsum(weights * (y - predicted)^2, foldid) / fold_weights)
  whole <- sets[[length(sets)]]
  beta <- b[[length(sets)]] / whole$scales
  left <- colSums((whole$y * whole$y_scale - whole$z %*% b[[length(sets)]])^2)
  c(mean_and_error(losses, if (equal_folds) fold_weights^0 else fold_weights), list(
    lambda = lambda, a0 = whole$y_centre - drop(whole$centres %*% beta), beta = beta, npasses = 0,
    dev.ratio = if (whole$y_scale > 0) 1 - left / whole$y_scale^2 else 0 * left,
    nulldev = whole$y_scale^2 * sum(weights), foldid = foldid, fit.preval = predicted, b = b
  ))
}

#' How many grid points are enough, or NA if more are needed.
#'
#' Stop three steps past the least error, once the error exceeds it by both a standard error and 2%; or when it has
#' been flat, within 0.5%, for ten steps and `may_be_flat` allows that.
walk_length <- function(cvm, cvsd, may_be_flat) {
  for (k in seq_along(cvm)) {
    best <- which.min(cvm[1:k])
    if (k - best >= 3 && cvm[k] - cvm[best] > max(cvsd[best], 0.02 * cvm[best])) return(k)
    if (k > 10 && may_be_flat[k] && max(cvm[k - 0:10]) <= min(cvm[k - 0:10]) * 1.005) return(k)
  }
  NA
}

#' Cross-validate down a grid of ten steps to each decade of coefficient size, for as long as that pays.
walk_grid <- function(sets, factors, power, flat_below, y, weights, foldid) {
  top <- lambda_max(sets[[length(sets)]], factors[[length(sets)]])
  lambda <- if (top > 0) top * 10^(-power * (0:80) / 10) else 0
  b <- vector("list", length(sets))
  for (points in split(seq_along(lambda), (seq_along(lambda) - 1) %/% 8)) {
    b <- Map(function(so_far, set, own) cbind(so_far, exact_lasso(set, lambda[points], own)), b, sets, factors)
    stage <- cross_validated(sets, b, lambda[1:max(points)], y, weights, foldid)
    enough <- walk_length(stage$cvm, stage$cvsd, lambda <= flat_below)
    if (!is.na(enough)) return(cross_validated(sets, b, lambda[1:enough], y, weights, foldid))
  }
  stage
}

#' Each training set is weighted by its own Lasso, so no weight has seen the rows that judge it.
tune_foldwise <- function(x, y, weights, foldid, gamma) {
  sets <- training_sets(x, y, weights, foldid)
  initial <- walk_grid(sets, rep(list(rep(1, ncol(x))), length(sets)), 1, Inf, y, weights, foldid)
  factors <- lapply(initial$b, function(b) 1 / abs(b[, first_least(initial$cvm)])^gamma)
  whole <- factors[[length(sets)]]
  # The error may lie flat until the smallest effect enters.
  flat_below <- max(0, whole[is.finite(whole)])^(-(1 + gamma) / gamma) / 10
  list(initial = initial, final = walk_grid(sets, factors, 1 + gamma, flat_below, y, weights, foldid), penalty.factor = whole)
}

#' Lin and Yu's Algorithm 2: one lambda for both stages, with y standardised.
tune_paper <- function(x, y, weights, foldid, gamma) {
  sets <- training_sets(x, y, weights, foldid)
  whole <- sets[[length(sets)]]
  unit <- if (whole$y_scale > 0) whole$y_scale else 1
  top <- lambda_max(whole)
  lambda <- if (top > 0) top * (if (nrow(x) < ncol(x)) 0.01 else 1e-4)^(0:99 / 99) else 0
  first <- lapply(sets, exact_lasso, lambda)
  second <- Map(function(set, b) {
    do.call(cbind, lapply(seq_along(lambda), function(k) exact_lasso(set, lambda[k], 1 / abs(b[, k] / unit)^gamma)))
  }, sets, first)
  stages <- lapply(list(initial = first, final = second), function(b) {
    cross_validated(sets, b, lambda / unit, y, weights, foldid, equal_folds = TRUE)
  })
  c(stages, list(penalty.factor = 1 / abs(first[[length(sets)]][, first_least(stages$final$cvm)] / unit)^gamma))
}

#' The usual recipe. Its weights have seen the held-out rows, so its error is too low.
tune_glmnet <- function(x, y, weights, foldid, gamma, family = NULL) {
  settings <- list(weights = weights, type.measure = "deviance", grouped = nrow(x) >= 3 * max(foldid), keep = TRUE)
  stage <- function(...) do.call(cv_glmnet, c(list(x, y, foldid, ...), settings, family_arguments(family)))
  initial <- stage()
  factors <- 1 / abs(initial$beta[, first_least(initial$cvm)])^gamma
  list(initial = initial, final = stage(penalty.factor = factors), penalty.factor = factors)
}

#' Fit the adaptive Lasso.
#'
#' @param x,y,weights A numeric matrix, the response, and positive row weights.
#' @param tuning "foldwise", "glmnet" or "paper".
#' @param gamma The second stage penalises a coefficient by 1 / |its first estimate|^gamma.
#' @param foldid Folds from 1 up; by default `nfolds` of them are drawn.
#' @param family "gaussian", or as in other_families.R.
#' @param seed Passed to set.seed, if given.
#' @return The stages `initial` and `final`, each as from cv_glmnet; `penalty.factor`; and for the chosen fit
#'   `coefficients`, with the intercept first, and `effects` of one standard deviation.
adaptive_lasso <- function(x, y, weights = rep(1, nrow(x)), tuning = "foldwise", gamma = 1, nfolds = 10,
                           foldid = NULL, seed = NULL, family = "gaussian") {
  if (!is.null(seed)) use_seed(seed)
  if (is.null(foldid)) foldid <- draw_folds(nrow(x), nfolds)
  tune <- switch(tuning, foldwise = tune_foldwise, glmnet = tune_glmnet, paper = tune_paper, stop("Unknown tuning ", tuning))
  if (family != "gaussian") {
    tune <- function(...) switch(tuning, foldwise = tune_with_link, glmnet = tune_glmnet)(..., family = family)
  }
  x <- as.matrix(x)
  fit <- tune(unname(x), y, weights, foldid, gamma)
  fit$initial$b <- fit$final$b <- NULL
  best <- first_least(fit$final$cvm)
  fit$coefficients <- c(fit$final$a0[best], fit$final$beta[, best])
  fit$effects <- ifelse(fit$coefficients[-1] == 0, 0, fit$coefficients[-1] * standardise(x, seq_len(nrow(x)), weights)$scales)
  if (!is.null(colnames(x))) names(fit$coefficients) <- c("(Intercept)", colnames(x))
  fit
}
