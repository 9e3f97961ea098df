# The foldwise adaptive Lasso's cross-validation for the binomial, poisson and cox families.
# Needs glmnet_cv.R, exact_lasso.R and adaptive_lasso.R.
#
# glmnet gives a first guess at each solution, and Newton's method takes that to the optimum.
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

#' For each row, the sums of the columns of `values` over all rows whose key is no larger than its own.
sums_up_to <- function(values, keys) {
  rising <- order(keys)
  sums <- as.matrix(values)[rising, , drop = FALSE]
  for (j in seq_len(ncol(sums))) sums[, j] <- cumsum(sums[, j])
  sums[findInterval(keys, keys[rising]), , drop = FALSE]
}

#' For each row, those sums over the rows that are still at risk at its time.
at_risk <- function(values, times) sums_up_to(values, -times)

#' Relative risks, with the largest at 1 and none so small that it becomes 0.
relative_risks <- function(eta) exp(pmax(eta - max(eta), -600))

#' The weighted deviance of linear predictors. Tied times follow Breslow's rule.
#'
#' @param least The least probability that either class is given. cv.glmnet uses 1e-5 for held-out rows.
total_deviance <- function(y, eta, weights, family, least = 0) {
  x_log_x <- function(v) v * log(v + (v == 0))
  if (family == "poisson") return(2 * sum(weights * (exp(pmin(eta, 250)) - y * eta + x_log_x(y) - y)))
  if (family == "binomial") {
    eta <- pmin(pmax(eta, stats::qlogis(least)), -stats::qlogis(least))
    return(2 * sum(weights * (x_log_x(y) - y * stats::plogis(cbind(-eta, eta), log.p = TRUE))))
  }
  events <- weights * y[, 2]
  risks <- relative_risks(eta)
  2 * (sum(events * log(at_risk(weights * risks, y[, 1]) / risks)) - sum(x_log_x(c(rowsum(events, y[, 1])))))
}

#' The derivatives of half the deviance in the coefficients of z: `gradient`, the negative of the first; and the
#' second as crossprod(plus) - crossprod(minus).
derivatives <- function(z, y, eta, weights, family) {
  minus <- matrix(0, 0, ncol(z))
  if (family == "poisson") {
    curvature <- weights * exp(pmin(eta, 250))
    residual <- weights * y - curvature
  } else if (family == "binomial") {
    curvature <- weights * stats::dlogis(eta)
    residual <- weights * (y[, 2] * stats::plogis(-eta) - y[, 1] * stats::plogis(eta))
  } else {
    risks <- weights * relative_risks(eta)
    events <- weights * y[, 2]
    totals <- drop(at_risk(risks, y[, 1]))
    curvature <- risks * drop(sums_up_to(events / totals, y[, 1]))
    residual <- events - curvature
    minus <- sqrt(events) * at_risk(risks * z, y[, 1]) / totals
  }
  list(gradient = drop(crossprod(z, residual)), plus = sqrt(curvature) * z, minus = minus)
}

#' Half the mean deviance plus the penalty.
objective <- function(set, b, penalty) {
  total_deviance(set$y, drop(set$z %*% b) + set$offset, set$shares, set$family) / 2 + sum((penalty * abs(b))[b != 0])
}

#' From a guess b, minimise the objective by Newton's method. NULL if it does not converge.
newton <- function(set, b, penalty) {
  if (length(b) == 0) return(b)
  for (step in 1:100) {
    local <- derivatives(set$z, set$y, drop(set$z %*% b) + set$offset, set$shares / set$unit, set$family)
    bend <- function(part, move) drop(crossprod(part, part %*% move))
    quadratic <- list(
      gradient = function(to) local$gradient - bend(local$plus, to - b) + bend(local$minus, to - b),
      gram = function(on) crossprod(local$plus[, on, drop = FALSE]) - crossprod(local$minus[, on, drop = FALSE]),
      rank = nrow(set$z) - 1
    )
    target <- finish(quadratic, b, penalty / set$unit)
    # Each step squares the error, so one this small leaves only rounding.
    if (max(abs(set$z %*% (target - b))) < 1e-8) return(target)
    allowed <- objective(set, b, penalty) + 1e-12 * set$unit
    for (halving in 1:50) {
      if (objective(set, target, penalty) <= allowed) break
      target <- (target + b) / 2
    }
    b <- target
  }
  NULL
}

#' A training set with standardised columns. In z and `factors`, a first column of ones stands for any intercept.
#'
#' @return Also `b`, the fit without any penalised column; `null_deviance`; and `largest_lambda`, at which one enters.
link_set <- function(x, y, weights, offset, factors, family) {
  shares <- weights / sum(weights)
  scaled <- standardise(x, seq_len(nrow(x)), weights)
  kept <- free_columns(scaled, factors)
  n_ones <- if (family == "cox") 0 else 1
  set <- list(
    z = cbind(matrix(1, nrow(x), n_ones), scaled$z[, kept, drop = FALSE] / sqrt(shares)),
    factors = c(rep(0, n_ones), factors[kept]), slopes = n_ones + seq_along(kept),
    kept = kept, centres = scaled$centres, scales = scaled$scales, y = y, shares = shares, offset = offset, family = family,
    unit = if (family == "poisson") max(1, sum(shares * y)) else 1 # the size of the loss's derivatives
  )
  unpenalised_fit <- function(columns, b) {
    own <- utils::modifyList(set, list(z = set$z[, columns, drop = FALSE]))
    found <- newton(own, b[columns], numeric(length(columns)))
    if (is.null(found)) stop("The columns without a penalty predict the response perfectly, so there is no fit")
    replace(b, columns, found)
  }
  b <- numeric(ncol(set$z))
  if (family == "poisson") b[1] <- log(sum(shares * y) / sum(shares * exp(offset)))
  b <- unpenalised_fit(seq_len(n_ones), b)
  set$null_deviance <- 2 * objective(set, b, 0)
  set$b <- unpenalised_fit(which(set$factors == 0), b)
  sizes <- abs(derivatives(set$z, y, drop(set$z %*% set$b) + offset, shares, family)$gradient)
  set$largest_lambda <- max(0, (sizes / set$factors)[set$factors > 0 & sizes > NO_GRADIENT * set$unit])
  set
}

#' glmnet's guesses at a training set's solutions, with a row for each column of its z.
link_guesses <- function(set, lambda) {
  if (set$largest_lambda == 0 || lambda[1] == 0) return(matrix(0, ncol(set$z), 0))
  settings <- c(family_arguments(set$family), list(weights = set$shares * nrow(set$z), offset = set$offset, maxit = 500))
  guesses <- glmnet_guesses(set$z[, set$slopes, drop = FALSE], set$y, lambda, set$factors[set$slopes], settings)
  if (set$family == "cox") guesses[-1, , drop = FALSE] else guesses
}

#' Move a training set to the k-th lambda, and add that solution to `a0`, `beta` and `dev.ratio`. NULL if none is found.
next_solution <- function(set, lambda, k) {
  penalty <- lambda[k] * set$factors
  guess <- set$b
  if (k <= ncol(set$guesses) && isTRUE(objective(set, set$guesses[, k], penalty) < objective(set, guess, penalty))) {
    guess <- set$guesses[, k]
  }
  # A grid of only 0 means that nothing enters on all rows. Nothing then enters a training set either.
  b <- if (lambda[k] >= set$largest_lambda || lambda[k] == 0) set$b else newton(set, guess, penalty)
  if (is.null(b)) return(NULL)
  beta <- replace(numeric(length(set$scales)), set$kept, b[set$slopes] / set$scales[set$kept])
  set$b <- b
  set$beta <- cbind(set$beta, beta, deparse.level = 0)
  set$a0 <- c(set$a0, if (set$family == "cox") 0 else b[1] - sum(set$centres * beta))
  set$dev.ratio <- c(set$dev.ratio, if (set$null_deviance > 0) 1 - 2 * objective(set, b, 0) / set$null_deviance else 0)
  set
}

#' The mean deviance of the rows `held`, as cv.glmnet measures it. For cox, that is what they add to the others'.
held_out_deviance <- function(y, eta, weights, held, family) {
  on_rows <- function(rows) total_deviance(rows_of(y, rows), eta[rows], weights[rows], family, least = 1e-5)
  (if (family == "cox") on_rows(TRUE) - on_rows(!held) else on_rows(held)) / sum(weights[held])
}

#' Cross-validate down the grid for as long as that pays, for at most four decades, and until the classes separate.
#'
#' @param factors The penalty factors of each fold's training set and, last, of all rows. 0 and Inf are allowed.
#' @return As from cv_glmnet; `b`, each set's coefficients; and `training`, each fold's `a0` and `beta`.
walk_with_link <- function(x, y, weights, foldid, factors, power, flat_below, family, offset = NULL) {
  if (is.null(offset)) offset <- numeric(nrow(x))
  folds <- seq_len(max(foldid))
  sets <- Map(function(fold, own) {
    train <- foldid != fold
    link_set(x[train, , drop = FALSE], rows_of(y, train), weights[train], offset[train], own, family)
  }, c(folds, 0), factors)
  top <- sets[[length(sets)]]$largest_lambda
  lambda <- if (top > 0) top * 10^(-power * (0:40) / 10) else 0
  sets <- lapply(sets, function(set) c(set, list(guesses = link_guesses(set, lambda))))

  predicted <- matrix(0, nrow(x), length(lambda))
  losses <- matrix(0, length(lambda), length(folds))
  for (k in seq_along(lambda)) {
    moved <- lapply(sets, next_solution, lambda, k)
    if (any(vapply(moved, is.null, TRUE))) {
      if (k == 1) stop("Newton's method found no solution at the first lambda")
      warning("Convergence was not reached by Newton's method at lambda number ", k)
      break
    }
    sets <- moved
    for (fold in folds) {
      held <- foldid == fold
      eta <- sets[[fold]]$a0[k] + drop(x %*% sets[[fold]]$beta[, k]) + offset
      losses[k, fold] <- held_out_deviance(y, eta, weights, held, family)
      # As in cv.glmnet, a cox model's predictions leave out the offset.
      predicted[held, k] <- (if (family == "cox") eta - offset else eta)[held]
    }
    curve <- mean_and_error(losses[1:k, , drop = FALSE], drop(rowsum(weights, foldid)))
    are_separated <- any(vapply(sets, function(set) set$dev.ratio[k] > 0.999, TRUE))
    if (are_separated || !is.na(walk_length(curve$cvm, curve$cvsd, lambda <= flat_below))) break
  }
  whole <- sets[[length(sets)]]
  solved <- seq_along(whole$a0)
  c(curve, whole[c("a0", "beta", "dev.ratio")], list(
    lambda = lambda[solved], nulldev = whole$null_deviance * sum(weights), npasses = 0, foldid = foldid,
    fit.preval = predicted[, solved, drop = FALSE], b = lapply(sets, `[[`, "beta"),
    training = lapply(sets[folds], `[`, c("a0", "beta"))
  ))
}

#' Standardise the coefficients of a fit to the rows `train`. What is only rounding error becomes 0.
effects_with_link <- function(beta, x, weights, train) {
  effects <- beta * standardise(x[train, , drop = FALSE], which(train), weights[train])$scales
  ifelse(is.finite(effects) & abs(effects) > 1e-12, effects, 0)
}
