# The foldwise adaptive Lasso for the binomial, poisson and cox families, by glmnet at a tight threshold.
# Needs glmnet_cv.R, exact_lasso.R and adaptive_lasso.R.
#
# A binomial y has two columns of shares, the second for the event. A cox y has two columns: time and status.

rows_of <- function(y, rows) if (is.matrix(y)) y[rows, , drop = FALSE] else y[rows]

family_arguments <- function(family) {
  if (identical(family, "cox")) list(family = family, cox.ties = "breslow") else if (!is.null(family)) list(family = family)
}

#' Whether these rows admit a fit: two of each class, a count above 0, or an event while another row is at risk.
can_fit <- function(y, family) {
  switch(family,
    gaussian = TRUE, binomial = min(colSums(y > 0)) >= 2, poisson = any(y > 0),
    cox = any(y[, 2] > 0) && sum(y[, 1] >= min(y[y[, 2] > 0, 1])) > 1
  )
}

#' The weighted deviance of each column of linear predictors, as cv.glmnet measures it.
total_deviance <- function(y, eta, weights, family) {
  x_log_x <- function(v) ifelse(v > 0, v * log(v), 0)
  if (family == "poisson") return(2 * colSums(weights * (exp(pmin(eta, 250)) - y * eta + x_log_x(y) - y)))
  if (family == "binomial") {
    event <- pmin(pmax(stats::plogis(eta), 1e-5), 1 - 1e-5)
    return(2 * colSums(weights * (rowSums(x_log_x(y)) - y[, 2] * log(event) - y[, 1] * log(1 - event))))
  }
  # Breslow's rule. rowsum sorts by its groups, so these run from the last time back.
  events <- drop(rowsum(weights * y[, 2], -y[, 1]))
  eta <- eta - rep(apply(eta, 2, max), each = nrow(eta))
  at_risk <- matrix(apply(rowsum(weights * exp(eta), -y[, 1]), 2, cumsum), ncol = ncol(eta))
  2 * (colSums(events[events > 0] * log(at_risk[events > 0, , drop = FALSE])) - colSums(weights * y[, 2] * eta) - sum(x_log_x(events)))
}

#' From a good guess b, reach the optimum by reweighted least squares. On a coarse grid, glmnet's Cox solver can
#' stop well short of it at any threshold.
finish_cox <- function(z, y, weights, b, penalty) {
  group <- match(y[, 1], sort(unique(y[, 1])))
  events <- drop(rowsum(weights * y[, 2], group))
  for (step in 1:2000) {
    eta <- drop(z %*% b)
    risk <- weights * exp(eta - max(eta))
    at_risk <- rev(cumsum(rev(drop(rowsum(risk, group)))))
    expected <- risk * cumsum(events / at_risk)[group]
    curvature <- pmax(expected - risk^2 * cumsum(events / at_risk^2)[group], 1e-10 * weights)
    centred <- sqrt(curvature) * (z - rep(colSums(curvature * z) / sum(curvature), each = nrow(z)))
    before <- b
    b <- finish(centred, drop(centred %*% b) + (weights * y[, 2] - expected) / sqrt(curvature), b, penalty)
    if (max(abs(b - before)) < 1e-10) break
  }
  b
}

#' glmnet on one training set, with lambda on the scale of the factors as given. Without lambdas, the first one of
#' the result is the smallest that selects nothing.
weighted_lasso <- function(x, y, weights, factors, family, lambda = NULL) {
  unit <- mean(ifelse(is.finite(factors), factors, 1))
  grid <- if (is.null(lambda)) list(nlambda = 5, lambda.min.ratio = 0.9) else list(lambda = lambda * unit)
  null <- !any(is.finite(factors) & !apply(x, 2, is_constant))
  if (null) {
    # glmnet needs a column, so give it any, at a lambda that keeps it out.
    x[] <- seq_len(nrow(x))
    factors[] <- 1
    grid <- list(lambda = rep(1e30, max(length(lambda), 1)))
  }
  thresh <- if (family == "cox") 1e-12 else 1e-22
  settings <- list(weights = weights, penalty.factor = factors, thresh = thresh, maxit = 1e6)
  fit <- plain_path(suppressWarnings(call_glmnet(glmnet::glmnet, x, y, c(grid, settings, family_arguments(family)))), ncol(x))
  if (family == "cox" && !null && !is.null(lambda)) {
    set <- standardise(x, seq_len(nrow(x)), weights)
    kept <- which(is.finite(set$scales * factors))
    z <- (set$z / sqrt(weights / sum(weights)))[, kept, drop = FALSE]
    for (k in seq_len(ncol(fit$beta))) {
      guess <- fit$beta[kept, k] * set$scales[kept]
      fit$beta[kept, k] <- finish_cox(z, y, weights / sum(weights), guess, lambda[k] * factors[kept]) / set$scales[kept]
    }
  }
  fit$lambda <- if (null) 0 else fit$lambda / unit
  fit
}

#' Cross-validate down the grid for as long as that pays, for at most four decades, and until the classes separate.
walk_with_link <- function(x, y, weights, foldid, factors, power, flat_below, family) {
  folds <- c(seq_len(max(foldid)), 0)
  top <- weighted_lasso(x, y, weights, factors[[length(folds)]], family)$lambda[1]
  grid <- if (top > 0) top * 10^(-power * (0:40) / 10) else 0
  for (count in unique(pmin(c(10, 15, 20, 28, 41), length(grid)))) {
    fits <- Map(function(fold, own) {
      train <- foldid != fold
      weighted_lasso(x[train, , drop = FALSE], rows_of(y, train), weights[train], own, family, grid[1:count])
    }, folds, factors)
    reach <- min(vapply(fits, function(fit) c(which(fit$dev.ratio > 0.999), ncol(fit$beta))[1], 0))
    predicted <- matrix(0, nrow(x), reach)
    losses <- matrix(0, reach, max(foldid))
    for (fold in seq_len(max(foldid))) {
      held <- foldid == fold
      eta <- (cbind(1, x) %*% rbind(fits[[fold]]$a0, fits[[fold]]$beta))[, 1:reach, drop = FALSE]
      on_rows <- function(rows) total_deviance(rows_of(y, rows), eta[rows, , drop = FALSE], weights[rows], family)
      losses[, fold] <- (if (family == "cox") on_rows(TRUE) - on_rows(!held) else on_rows(held)) / sum(weights[held])
      predicted[held, ] <- eta[held, ]
    }
    curve <- mean_and_error(losses, drop(rowsum(weights, foldid)))
    enough <- walk_length(curve$cvm, curve$cvsd, grid <= flat_below)
    if (!is.na(enough) || reach < count) break
  }
  kept <- seq_len(min(enough, reach, na.rm = TRUE))
  whole <- fits[[length(folds)]]
  whole$beta[, 1] <- 0  # the grid starts where nothing is selected, whatever rounding leaves there
  list(
    lambda = grid[kept], a0 = whole$a0[kept], beta = whole$beta[, kept, drop = FALSE], dev.ratio = whole$dev.ratio[kept],
    nulldev = whole$nulldev, npasses = 0, cvm = curve$cvm[kept], cvsd = curve$cvsd[kept], foldid = foldid,
    fit.preval = predicted[, kept, drop = FALSE], b = lapply(fits, `[[`, "beta")
  )
}

#' Standardise the coefficients of a fit to the rows `train`. What is only rounding error becomes 0.
effects_with_link <- function(beta, x, weights, train) {
  effects <- beta * standardise(x[train, , drop = FALSE], which(train), weights[train])$scales
  ifelse(is.finite(effects) & abs(effects) > 1e-12, effects, 0)
}
