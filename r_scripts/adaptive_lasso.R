# The adaptive Lasso with three tunings. Needs glmnet_cv.R, blocks.R, exact_lasso.R and other_families.R.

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

#' Summarise each set's standardised solutions b at the lambdas, in the form that cv_glmnet returns.
#' `training` holds each fold's `a0` and `beta`.
cross_validated <- function(sets, b, lambda, y, weights, foldid, equal_folds = FALSE) {
  b <- lapply(b, function(solutions) solutions[, seq_along(lambda), drop = FALSE])
  predicted <- matrix(0, length(y), length(lambda))
  for (fold in seq_len(max(foldid))) {
    predicted[sets[[fold]]$held, ] <- sets[[fold]]$y_centre + sets[[fold]]$held_z %*% b[[fold]]
  }
  fold_weights <- drop(rowsum(weights, foldid))
  losses <- t(rowsum(weights * (y - predicted)^2, foldid) / fold_weights)
  whole <- sets[[length(sets)]]
  fits <- Map(function(set, own) {
    beta <- own / set$scales
    list(a0 = set$y_centre - drop(set$centres %*% beta), beta = beta)
  }, sets, b)
  left <- colSums((whole$y * whole$y_scale - whole$z %*% b[[length(sets)]])^2)
  c(mean_and_error(losses, if (equal_folds) fold_weights^0 else fold_weights), fits[[length(sets)]], list(
    lambda = lambda, npasses = 0, training = fits[-length(sets)],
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
  top <- largest_lambda(sets[[length(sets)]], factors[[length(sets)]])
  lambda <- if (top > 0) top * 10^(-power * (0:80) / 10) else 0
  b <- vector("list", length(sets))
  points <- seq_len(min(8, length(lambda)))
  repeat {
    b <- Map(function(so_far, set, own) cbind(so_far, exact_lasso(set, lambda[points], own, so_far)), b, sets, factors)
    solved <- max(points)
    stage <- cross_validated(sets, b, lambda[1:solved], y, weights, foldid)
    enough <- walk_length(stage$cvm, stage$cvsd, lambda <= flat_below)
    if (!is.na(enough)) return(cross_validated(sets, b, lambda[1:enough], y, weights, foldid))
    if (solved == length(lambda)) return(stage)
    # The deepest points cost the most, so go on in short strides once the error has nearly stopped falling.
    is_falling <- stage$cvm[solved] < 0.95 * stage$cvm[solved - 1]
    points <- (solved + 1):min(solved + if (is_falling) 8 else 3, length(lambda))
  }
}

#' Weight each column by how small the first stage found it. One that is forced in stays so.
plain_second_factors <- function(b, gamma, given) ifelse(given == 0, 0, given / abs(b)^gamma)

is_higher <- function(parents) rowSums(parents > 0) > 1

#' The second stage's penalty factors, from the first stage's standardised coefficients b.
#'
#' A higher term's is divided by the geometric mean of its parents' strengths. A parent's strength is the length of the
#' coefficients of all terms that hold it, as a share of the strongest parent's, and at least 0.03.
second_factors <- function(b, gamma, given, parents) {
  factors <- plain_second_factors(b, gamma, given)
  if (!any(is_higher(parents)) || all(b == 0)) return(factors)
  held <- unique(cbind(term = c(row(parents)), parent = c(parents))[c(parents) > 0, , drop = FALSE])
  squares <- (b / max(abs(b)))^2
  totals <- tapply(squares[held[, "term"]], factor(held[, "parent"], seq_len(max(parents))), sum, default = 0)
  strengths <- pmax(sqrt(as.vector(totals) / max(totals)), 0.03)
  logarithms <- matrix(log(c(1, strengths))[parents + 1], nrow(parents))
  ifelse(is_higher(parents), factors / exp(rowSums(logarithms) / rowSums(parents > 0)), factors)
}

#' Each training set is weighted by its own Lasso, so no weight has seen the rows that judge it.
tune_foldwise <- function(x, y, weights, offset, foldid, gamma, family, given, parents) {
  folds <- c(seq_len(max(foldid)), 0)
  if (family == "gaussian") {
    sets <- training_sets(x, y, weights, foldid)
    walk <- function(...) walk_grid(sets, ..., y, weights, foldid)
  } else {
    walk <- function(...) walk_with_link(x, y, weights, foldid, ..., family, offset = offset)
  }
  # Higher terms far outnumber the inputs, so at first they pay three times as much.
  initial <- walk(rep(list(given * ifelse(is_higher(parents), 3, 1)), length(folds)), 1, Inf)
  effects <- lapply(initial$b, function(b) b[, first_least(initial$cvm)])
  if (family != "gaussian") effects <- Map(function(b, fold) effects_with_link(b, x, weights, foldid != fold), effects, folds)
  factors <- lapply(effects, second_factors, gamma, given, parents)
  whole <- factors[[length(folds)]]
  # The error may lie flat until the last of the chosen columns enters.
  last_entry <- min(Inf, (abs(effects[[length(folds)]]) / whole)[is.finite(whole) & whole > 0])
  list(initial = initial, final = walk(factors, 1 + gamma, last_entry / 10), penalty.factor = whole)
}

#' Lin and Yu's Algorithm 2: one lambda for both stages, with y standardised.
tune_paper <- function(x, y, weights, foldid, gamma, given) {
  sets <- training_sets(x, y, weights, foldid)
  whole <- sets[[length(sets)]]
  unit <- if (whole$y_scale > 0) whole$y_scale else 1
  factors <- function(b) plain_second_factors(b / unit, gamma, given)
  top <- largest_lambda(whole, given)
  lambda <- if (top > 0) top * (if (nrow(x) < ncol(x)) 0.01 else 1e-4)^(0:99 / 99) else 0
  first <- lapply(sets, exact_lasso, lambda, given)
  second <- Map(function(set, b) {
    solutions <- NULL
    for (k in seq_along(lambda)) solutions <- cbind(solutions, exact_lasso(set, lambda[k], factors(b[, k]), solutions))
    solutions
  }, sets, first)
  stages <- lapply(list(initial = first, final = second), function(b) {
    cross_validated(sets, b, lambda / unit, y, weights, foldid, equal_folds = TRUE)
  })
  c(stages, list(penalty.factor = factors(first[[length(sets)]][, first_least(stages$final$cvm)])))
}

#' The usual recipe. Its weights have seen the held-out rows, so its error is too low.
tune_glmnet <- function(x, y, weights, offset, foldid, gamma, family, given) {
  settings <- list(weights = weights, type.measure = "deviance", grouped = nrow(x) >= 3 * max(foldid), keep = TRUE)
  settings$offset <- offset
  stage <- function(...) do.call(cv_glmnet, c(list(x, y, foldid, ...), settings, family_arguments(family)))
  initial <- stage(penalty.factor = given)
  factors <- plain_second_factors(initial$beta[, first_least(initial$cvm)], gamma, given)
  list(initial = initial, final = stage(penalty.factor = factors), penalty.factor = factors)
}

#' Fit the adaptive Lasso.
#'
#' @param x,y,weights,offset A numeric matrix, the response, positive row weights, and any offset.
#' @param tuning "foldwise", "glmnet" or "paper".
#' @param gamma The second stage penalises a coefficient by 1 / |its first estimate|^gamma.
#' @param foldid Folds from 1 up; by default `nfolds` of them are drawn.
#' @param family "gaussian", or as in other_families.R.
#' @param parents For foldwise tuning: a row for each column of x, with what it is a product of, numbered from 1 and
#'   filled up with 0. Only a higher term has more than one entry, so a square has its parent twice.
#' @param penalty.factor Multiplies each column's penalty in both stages; 0 forces it in.
#' @param blocks A label for each row. Rows with one label share a fold.
#' @param keep_training Whether each stage keeps `training`, its fits to the training sets. Not for the glmnet tuning.
#' @param seed Passed to set.seed, if given.
#' @return The stages `initial` and `final`, each as from cv_glmnet; `penalty.factor`; and for the chosen fit
#'   `coefficients`, with the intercept first, and `effects` of one standard deviation.
adaptive_lasso <- function(x, y, weights = rep(1, nrow(x)), tuning = "foldwise", gamma = 1, nfolds = 10,
                           foldid = NULL, seed = NULL, family = "gaussian", parents = cbind(seq_len(ncol(x))),
                           penalty.factor = rep(1, ncol(x)), offset = NULL, blocks = find_blocks(x),
                           keep_training = FALSE) {
  if (is.null(foldid)) foldid <- dealt_folds(y, numbered(blocks), nfolds, seed, family)
  if (!is.null(seed)) use_seed(seed)
  if (is.null(foldid)) foldid <- draw_block_folds(numbered(blocks), nfolds)
  names <- colnames(x)
  x <- unname(as.matrix(x))
  shift <- if (family == "gaussian" && !is.null(offset)) offset else 0
  if (family == "gaussian") offset <- NULL
  fit <- switch(tuning,
    foldwise = tune_foldwise(x, y - shift, weights, offset, foldid, gamma, family, penalty.factor, parents),
    glmnet = tune_glmnet(x, y - shift, weights, offset, foldid, gamma, if (family != "gaussian") family, penalty.factor),
    paper = if (family == "gaussian") tune_paper(x, y - shift, weights, foldid, gamma, penalty.factor) else stop("The paper's tuning is gaussian"),
    stop("Unknown tuning ", tuning)
  )
  for (stage in c("initial", "final")) {
    fit[[stage]]$b <- NULL
    if (!keep_training) fit[[stage]]$training <- NULL
    fit[[stage]]$fit.preval <- fit[[stage]]$fit.preval + shift
  }
  best <- first_least(fit$final$cvm)
  fit$coefficients <- c(fit$final$a0[best], fit$final$beta[, best])
  fit$effects <- ifelse(fit$coefficients[-1] == 0, 0, fit$coefficients[-1] * standardise(x, seq_len(nrow(x)), weights)$scales)
  if (!is.null(names)) names(fit$coefficients) <- c("(Intercept)", names)
  fit
}
